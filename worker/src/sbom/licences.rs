//! Packages' statements of their licences, as SPDX expressions.
//!
//! A name becomes an identifier from SPDX's list only where it can mean nothing else. Every other
//! one, such as `BSD`, becomes a `LicenseRef` with the package's own words.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use spdx::identifiers::LICENSES;

use super::document::identifier;
use crate::package::Terms;

/// Debian's and Fedora's names, where SPDX has another.
const RENAMED: [(&str, &str); 5] = [
    ("Expat", "MIT"),
    ("ASL 2.0", "Apache-2.0"),
    ("Boost", "BSL-1.0"),
    ("MPLv1.1", "MPL-1.1"),
    ("MPLv2.0", "MPL-2.0"),
];
const GNU: [&str; 4] = ["GPL", "LGPL", "AGPL", "GFDL"];
/// Fedora wrote this for both 2.0 and 2.1.
const AMBIGUOUS: [&str; 1] = ["LGPLv2"];

#[derive(Default)]
pub struct Licences(BTreeMap<String, Unlisted>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unlisted {
    license_id: String,
    name: String,
    extracted_text: String,
}

impl Licences {
    /// None if the package says nothing.
    pub fn expression(&mut self, terms: &Terms) -> Option<String> {
        let statements = match terms {
            Terms::Tag(text) | Terms::File(text) if text.trim().is_empty() => return None,
            Terms::Tag(tag) => vec![tag.as_str()],
            Terms::File(text) => match stated_in(text) {
                statements if statements.is_empty() => return Some(self.refer("copyright file", text)),
                statements => statements,
            },
        };
        let parts =
            statements.iter().map(|statement| self.translate(statement)).sorted().dedup().collect_vec();
        let bracket = |part: &String| match parts.len() > 1 && part.contains(" OR ") {
            true => format!("({part})"),
            false => part.clone(),
        };
        Some(parts.iter().map(bracket).join(" AND "))
    }

    pub fn unlisted(&self) -> Vec<&Unlisted> {
        self.0.values().collect()
    }

    fn translate(&mut self, statement: &str) -> String {
        let spaced = statement.replace('(', " ( ").replace(')', " ) ");
        let is_operator =
            |word: &&str| ["(", ")", "and", "or"].iter().any(|it| it.eq_ignore_ascii_case(word));
        let mut names = Self::default();
        let groups = spaced.split_whitespace().chunk_by(is_operator);
        let mut parts = groups.into_iter().map(|(are_operators, mut words)| match words.join(" ") {
            operators if are_operators => operators.to_uppercase(),
            name => listed(&name).unwrap_or_else(|| names.refer(&name, &name)),
        });
        let expression = parts.join(" ").replace("( ", "(").replace(" )", ")");
        if spdx::Expression::parse(&expression).is_err() {
            return self.refer(statement, statement);
        }
        self.0.extend(names.0);
        expression
    }

    fn refer(&mut self, name: &str, text: &str) -> String {
        let id = format!("LicenseRef-{}", identifier(name, text));
        self.0.insert(
            id.clone(),
            Unlisted { license_id: id.clone(), name: name.into(), extracted_text: text.into() },
        );
        id
    }
}

/// The statements of a copyright file in Debian's machine-readable format, which all apply.
fn stated_in(copyright: &str) -> Vec<&str> {
    let is_machine_readable = copyright.starts_with("Format:");
    let lines = copyright.lines().collect_vec();
    // A paragraph that starts with `License` only gives the text of one that others have named.
    let paragraphs = lines.split(|line| line.trim().is_empty());
    let fields = paragraphs.filter(|_| is_machine_readable).flat_map(|paragraph| {
        let has_files = paragraph.iter().any(|line| line.starts_with("Files:"));
        paragraph.iter().skip(usize::from(!has_files)).filter_map(|line| line.strip_prefix("License:"))
    });
    fields.flat_map(|field| field.split(", and ")).map(str::trim).filter(|name| !name.is_empty()).collect()
}

fn listed(name: &str) -> Option<String> {
    if let Some((licence, exception)) = name.split_once(" WITH ") {
        let exception = spdx::exception_id(exception).filter(|exception| !exception.is_deprecated())?;
        return Some(format!("{} WITH {}", listed(licence)?, exception.name));
    }
    let renamed =
        RENAMED.iter().find(|(old, _)| old.eq_ignore_ascii_case(name)).map(|(_, new)| new.to_string());
    let name = renamed.or_else(|| gnu(name)).unwrap_or_else(|| name.to_owned());
    let found = LICENSES.iter().find(|licence| licence.name.eq_ignore_ascii_case(&name))?;
    spdx::license_id(found.name)
        .filter(|id| !id.is_deprecated() && id.name != "NOASSERTION")
        .map(|id| id.name.into())
}

/// SPDX's spelling of `GPL-2+`, `GPLv3` and their like.
fn gnu(name: &str) -> Option<String> {
    let (family, rest) = GNU.iter().find_map(|family| Some((family, name.strip_prefix(family)?)))?;
    let version = rest.strip_prefix(['-', 'v'])?.trim_end_matches('+');
    let minor = if version.contains('.') { "" } else { ".0" };
    let range = if name.ends_with('+') { "or-later" } else { "only" };
    let is_plain = version.chars().all(|c| c.is_ascii_digit() || c == '.') && !AMBIGUOUS.contains(&name);
    is_plain.then(|| format!("{family}-{version}{minor}-{range}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expression, with the text of each `LicenseRef` in its place.
    fn translated(terms: Terms) -> String {
        let mut licences = Licences::default();
        let expression = licences.expression(&terms).unwrap();
        spdx::Expression::parse(&expression).unwrap();
        licences.0.iter().fold(expression, |expression, (id, licence)| {
            assert!(expression.contains(id), "{id} is not used");
            expression.replace(id, &format!("<{}>", licence.extracted_text))
        })
    }

    #[test]
    fn only_certain_names_become_identifiers() {
        for (tag, expected) in [
            ("GPLv2+ and (LGPLv2+ or ASL 2.0)", "GPL-2.0-or-later AND (LGPL-2.0-or-later OR Apache-2.0)"),
            ("GPLv3+ with exceptions and BSD and zlib", "<GPLv3+ with exceptions> AND <BSD> AND Zlib"),
            ("GPL-3.0-or-later WITH GCC-exception-3.1", "GPL-3.0-or-later WITH GCC-exception-3.1"),
            ("LGPLv2 or GPL+ or GPLv9", "<LGPLv2> OR <GPL+> OR <GPLv9>"),
            ("NVIDIA Proprietary", "<NVIDIA Proprietary>"),
            ("Own (see the file) and", "<Own (see the file) and>"),
            ("™", "<™>"),
        ] {
            assert_eq!(translated(Terms::Tag(tag.into())), expected);
        }
    }

    #[test]
    fn a_copyright_file_is_read_or_quoted() {
        let readable = "Format: x\n\nFiles: *\nLicense: GPL-2+ or Expat, and BSD-3-clause\n text\n\n\
            Files: a\nLicense: BSD-3-clause\n\nLicense: GPL-2+\n License: text\n";
        assert_eq!(translated(Terms::File(readable.into())), "BSD-3-Clause AND (GPL-2.0-or-later OR MIT)");
        assert_eq!(translated(Terms::File("Prose.\nLicense: MIT".into())), "<Prose.\nLicense: MIT>");
        assert_eq!(Licences::default().expression(&Terms::File("\n".into())), None);
    }
}
