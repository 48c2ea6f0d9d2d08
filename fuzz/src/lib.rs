//! Fuzz targets. Each is a function in [`properties`] and one of the same name in [`seeds`].

pub mod properties;
pub mod seeds;
#[cfg(test)]
mod tests;

/// Makes a libFuzzer program of the target with this name.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::seeds::add_to_corpus(stringify!($name), &$crate::seeds::$name()),
            |data: &[u8]| {
                $crate::properties::$name(data);
            }
        );
    };
}
