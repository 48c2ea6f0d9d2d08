//! Generated `ARG` lines expand to what the daemon makes of them.

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::support::{folder_with, shared_lab, shell};

const CASES: usize = 900;
const HEAD: &str = "ARG SET=a.b.1/ab.a EMPTY= UNSET GIVEN=x GLOB=a*.\n";
const GIVEN: &str = r#"--build-arg='GIVEN=b "é" *.$SET'"#;
const NAMES: [&str; 8] = ["SET", "SET", "SET", "EMPTY", "UNSET", "UNDECLARED", "GIVEN", "TARGETARCH"];

/// The same cases on every run.
struct Generator {
    drawn: u32,
    escape: char,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.drawn += 1;
        usize::from(Sha256::digest(self.drawn.to_le_bytes())[0]) % bound
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.below(choices.len())].replace('\\', &self.escape.to_string())
    }

    fn several(&mut self, mut one: impl FnMut(&mut Self) -> String) -> String {
        (0..=self.below(3)).map(|_| one(self)).collect()
    }

    fn word(&mut self, depth: usize) -> String {
        self.several(|this| match this.below(if depth == 0 { 4 } else { 10 }) {
            0 => this.pick(&["a", "1", ".", "é", "-", ":", "*", "#", "=", "$.", "$1", "$$."]),
            1 => this.pick(&[r"\$SET", r"\\.", r#"\""#, r"\'", r"\a", r"\}", r"\ ."]),
            2 => this.pick(&["''", "'$SET'", "'a }'", r"'\a'", r#"'"'"#]),
            3 => format!("${}", this.pick(&NAMES)),
            4 => format!("\"{}\"", this.several(|this| this.quoted(depth - 1))),
            _ => this.braced(depth - 1),
        })
    }

    fn quoted(&mut self, depth: usize) -> String {
        match self.below(3) {
            0 => self.pick(&["a", " ", "'", "}", r"\$SET", r"\\", r#"\""#, r"\a"]),
            1 => format!("${}", self.pick(&NAMES)),
            _ => format!("${{{}{}}}", self.pick(&NAMES), ["", ":-a", ":+$SET"][self.below(3).min(depth)]),
        }
    }

    fn braced(&mut self, depth: usize) -> String {
        // Never empty: BuildKit 0.13 crashes on that.
        let pattern =
            |this: &mut Self| this.several(|this| this.pick(&["a", "b", ".", "*", "?", "é", "${GLOB}"]));
        let name = self.pick(&NAMES);
        let modifier = match self.below(7) {
            0 => String::new(),
            // To BuildKit 0.13, unlike later ones, an `ARG` without a value is set.
            1..=3 if name == "UNSET" => self.pick(&[":-", ":+"]) + &self.word(depth),
            1..=3 => self.pick(&[":-", "-", ":+", "+"]) + &self.word(depth),
            4 | 5 => self.pick(&["#", "##", "%", "%%"]) + &pattern(self),
            _ => format!(
                "{}{}/{}",
                self.pick(&["/", "//"]),
                pattern(self),
                self.pick(&["", "_", "$SET", "'a b'"])
            ),
        };
        format!("${{{name}{modifier}}}")
    }
}

#[test]
fn arguments_expand_as_in_the_daemon() -> Result<()> {
    for escape in ['\\', '`'] {
        let mut generator = Generator { drawn: escape.into(), escape };
        let cases: Vec<_> = (0..CASES).map(|_| generator.word(2)).collect();
        let lines: String = cases.iter().enumerate().map(|(n, case)| format!("ARG C{n}={case}\n")).collect();
        let all: String = (0..CASES).map(|n| format!("$C{n}|")).collect();
        let args = format!("# escape={escape}\n{HEAD}{lines}ARG ALL={all}\n");
        // The daemon shows its values as a label, and gpufile as the name of an image.
        let label = format!("{args}FROM debian:12-slim\nARG ALL\nLABEL all=$ALL");
        let folder =
            folder_with(shared_lab(), &[("Dockerfile", &label), ("image", &format!("{args}FROM $ALL"))])?;

        let image = format!("$(docker buildx build --quiet {GIVEN} .)");
        let theirs =
            shell(&folder, &format!("docker inspect --format '{{{{.Config.Labels.all}}}}' {image}"))?;
        let ours = shell(&folder, &format!("gpufile show image {GIVEN}"))?;
        assert_eq!([ours.matches('|').count(), theirs.matches('|').count()], [CASES; 2]);
        let compared = cases.iter().zip(ours.split('|').zip(theirs.split('|')));
        let different: Vec<_> = compared.filter(|(_, (ours, theirs))| ours != theirs).collect();
        assert!(different.is_empty(), "as written, in gpufile and in the daemon: {different:#?}");
    }
    Ok(())
}
