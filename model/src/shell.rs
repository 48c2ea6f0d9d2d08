//! Shell scripts in which data cannot turn into code.

use std::fmt;

/// A POSIX script that stops at the first failure.
pub struct Script(String);

impl Script {
    pub fn new() -> Self {
        Self("set -eu\n".to_owned())
    }

    /// Adds code of our own. It is `'static` so that nothing read from outside can be passed.
    pub fn code(&mut self, code: &'static str) -> &mut Self {
        self.0 += code;
        self.0 += "\n";
        self
    }

    /// Runs a command; each word reaches it as it is.
    pub fn run(&mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        self.run_then(words, "")
    }

    /// As [`Script::run`], with code of our own after it on the same line.
    pub fn run_then(
        &mut self,
        words: impl IntoIterator<Item = impl AsRef<str>>,
        code: &'static str,
    ) -> &mut Self {
        for word in words {
            self.0 += &format!("'{}' ", word.as_ref().replace('\'', r"'\''"));
        }
        self.code(code)
    }
}

impl Default for Script {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn a_word_reaches_the_command_unchanged(word in "[a-c'\"$`\\\\;&|*~#( \né]{0,16}") {
            let script = Script::new().run(["printf", "%s", &word]).to_string();
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            prop_assert_eq!(String::from_utf8(output.stdout).unwrap(), word);
        }
    }
}
