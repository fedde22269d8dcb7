//! Many short lists that only grow, in two flat arrays.

const END: u32 = u32::MAX;

/// One list for each index.
pub struct Lists<T> {
    heads: Vec<u32>,
    cells: Vec<(T, u32)>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Lists { heads: Vec::new(), cells: Vec::new() }
    }
}

impl<T: Copy> Lists<T> {
    /// Leaves `count` empty lists.
    pub fn reset(&mut self, count: usize) {
        self.cells.clear();
        self.heads.clear();
        self.heads.resize(count, END);
    }

    #[inline]
    pub fn push(&mut self, list: usize, item: T) {
        let next = std::mem::replace(&mut self.heads[list], self.cells.len() as u32);
        self.cells.push((item, next));
    }

    /// The items of one list, latest first.
    #[inline]
    pub fn get(&self, list: usize) -> impl Iterator<Item = T> + Clone {
        let cell = |index: u32| self.cells.get(index as usize);
        std::iter::successors(cell(self.heads[list]), move |&&(_, next)| cell(next)).map(|&(item, _)| item)
    }
}
