//! Makes passes of tables.

/// Declares a target's combiners. A row is the type of a pass and its [`Table`](crate::Table).
#[macro_export]
macro_rules! combiners {
    (for $target:ty: $($(#[$doc:meta])* $pass:ident = $table:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Default)]
        pub struct $pass($crate::Engine);

        const _: () = {
            use ::gmir::pass::{Pass, PassContext, RuleInfo};

            static TABLE: $crate::Table<$target> = $table;

            impl Pass<$target> for $pass {
                fn run(&mut self, func: &mut ::gmir::Function, context: &mut PassContext<'_, $target>) -> ::gmir::Result<()> {
                    self.0.run(&TABLE, func, context);
                    Ok(())
                }

                fn rules(&self) -> Vec<RuleInfo> {
                    TABLE.list()
                }
            }
        };
    )*};
}
