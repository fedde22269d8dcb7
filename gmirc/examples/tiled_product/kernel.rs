//! `c = a * bᵀ` for square matrices whose size is a multiple of 64, with halves in `a` and `b` and floats in `c`.
//!
//! A group of four waves computes 64 x 64 elements, each wave 32 x 32 as four products of 16 x 16. The group brings 32
//! columns of both inputs into LDS at a time. `examples/tiled-product.ll` is the same kernel as LLVM IR.

use gmirc::Target;
use gmirc::frontend::{Axis, Binary, Builder, Compare, Space, Type, Value};

pub const GROUP: u32 = 256;
pub const TILE: u32 = 64;
const STEP: u32 = 32;
/// The rows in LDS are longer than their contents, so that they start in different banks.
const PITCH: u32 = STEP + 8;

const SUMS: Type = Type::F32.vector(4);

pub fn build(target: &Target) -> Builder {
    let (mut builder, global) = (Builder::new(target), Type::pointer(Space::Global));
    let b = &mut builder;
    let kernel = b.kernel("tiled_product", &[("a", global), ("b", global), ("c", global), ("size", Type::I32)]);
    b.require_group_size(kernel, [GROUP, 1, 1]);
    b.begin(kernel);
    let ([left, right, out, size], item) = ([0, 1, 2, 3].map(|index| b.parameter(index)), b.local_id(Axis::X));
    let corners = [Axis::Y, Axis::X].map(|axis| b.group_id(axis)).map(|group| with(b, Binary::Mul, group, TILE));
    let tiles = [(); 2].map(|()| b.shared_array(Type::F16, (TILE * PITCH).into()));

    // Each work-item copies eight halves of each input.
    let (copied_row, copied_column) = (field(b, item, 2, 6, 1), field(b, item, 0, 2, 8));
    let sources = [(left, corners[0]), (right, corners[1])].map(|(matrix, corner)| {
        let row = b.binary(Binary::Add, corner, copied_row);
        element(b, matrix, Type::F16, row, size, copied_column)
    });
    let pitch = b.int(Type::I32, PITCH.into());
    let copies = tiles.map(|tile| element(b, tile, Type::F16, copied_row, pitch, copied_column));

    // A lane holds four neighbours in one row of an input, and four in one column of the result.
    let (line, quarter) = (field(b, item, 0, 4, 1), field(b, item, 4, 2, 4));
    let wave_corners = [field(b, item, 7, 1, 32), field(b, item, 6, 1, 32)];
    let operands = [0, 1].map(|side| {
        let row = b.binary(Binary::Add, wave_corners[side], line);
        element(b, tiles[side], Type::F16, row, pitch, quarter)
    });

    let (column, sums) = (b.variable(Type::I32), [[(); 2]; 2].map(|row| row.map(|()| b.variable(SUMS))));
    let (step, done, zero) = (b.block(), b.block(), b.zero(Type::I32));
    b.jump(step);
    b.enter(step);
    let start = b.get(column);
    for (source, copy) in sources.into_iter().zip(copies) {
        let source = b.offset(source, Type::F16, start);
        let halves = b.load(Type::F16.vector(8), source, 16);
        b.store(copy, halves, 16);
    }
    b.barrier();
    for depth in [0, 16] {
        let [rows, columns] = operands.map(|first| {
            [0, 16].map(|row| {
                let distance = b.int(Type::I32, (row * PITCH + depth).into());
                let place = b.offset(first, Type::F16, distance);
                b.load(Type::F16.vector(4), place, 8)
            })
        });
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let inputs = [rows[i], columns[j], b.get(sums[i][j]), zero, zero, zero];
            let results = b.intrinsic("llvm.amdgcn.mfma.f32.16x16x16f16", &[SUMS], &inputs);
            results.into_iter().for_each(|sum| b.set(sums[i][j], sum));
        }
    }
    b.barrier();
    let next = with(b, Binary::Add, start, STEP);
    b.set(column, next);
    let goes_on = b.compare(Compare::Ult, next, size);
    b.branch(goes_on, step, done);

    b.enter(done);
    let [top, first] = [(0, quarter), (1, line)].map(|(side, own)| {
        let corner = b.binary(Binary::Add, corners[side], wave_corners[side]);
        b.binary(Binary::Add, corner, own)
    });
    for (i, lane) in (0..2).flat_map(|i| (0..4).map(move |lane| (i, lane))) {
        let (row, lane) = (with(b, Binary::Add, top, 16 * i + lane), b.int(Type::I32, lane.into()));
        let start = element(b, out, Type::F32, row, size, first);
        for (distance, sums) in [0, 16].into_iter().zip(sums[i as usize]) {
            let (distance, sums) = (b.int(Type::I32, distance), b.get(sums));
            let (place, sum) = (b.offset(start, Type::F32, distance), b.extract(sums, lane));
            b.store(place, sum, 4);
        }
    }
    b.leave(None);
    builder
}

fn with(b: &mut Builder, operation: Binary, value: Value, constant: u32) -> Value {
    let constant = b.int(Type::I32, constant.into());
    b.binary(operation, value, constant)
}

/// So many bits of `value`, from the bit `low` up, times `scale`.
fn field(b: &mut Builder, value: Value, low: u32, bits: u32, scale: u32) -> Value {
    let shifted = with(b, Binary::LShr, value, low);
    let field = with(b, Binary::And, shifted, (1 << bits) - 1);
    with(b, Binary::Mul, field, scale)
}

fn element(b: &mut Builder, matrix: Value, ty: Type, row: Value, pitch: Value, column: Value) -> Value {
    let start = b.binary(Binary::Mul, row, pitch);
    let index = b.binary(Binary::Add, start, column);
    b.offset(matrix, ty, index)
}
