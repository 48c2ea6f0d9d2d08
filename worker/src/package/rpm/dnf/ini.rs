//! The syntax of dnf's settings. It takes whatever one of yum, dnf, microdnf and dnf5 takes.

use indexmap::IndexMap;

/// The option under which a section has its `# baseurl=` comment.
pub const COMMENTED_ADDRESS: &str = "#baseurl";

pub type Options = IndexMap<String, String>;

/// The sections by name. An error never quotes a line, which may hold a password.
pub fn parse(text: &str) -> Result<IndexMap<String, Options>, String> {
    let mut sections = IndexMap::<String, Options>::new();
    let mut section = None;
    // Its name and indentation.
    let mut last_option: Option<(&str, usize)> = None;
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let (indentation, line) = (line.len() - line.trim_start().len(), line.trim());
        if let Some((name, _)) = line.strip_prefix('[').and_then(|header| header.split_once(']')) {
            (section, last_option) = (Some(name), None);
            sections.entry(name.to_owned()).or_default();
            continue;
        }
        let options = section.and_then(|name| sections.get_mut(name));
        if line.is_empty() || line.starts_with(['#', ';']) {
            let commented = split_option(line.trim_start_matches('#'));
            if let (Some(options), Some(("baseurl", address))) = (options, commented) {
                options.insert(COMMENTED_ADDRESS.to_owned(), address.to_owned());
            }
            continue;
        }
        let option = split_option(line);
        if option.is_some_and(|(name, value)| name == "include" && value.contains('/')) {
            return Err(format!("line {number} includes another file, which gpufile does not follow"));
        }
        let options = options.ok_or_else(|| format!("line {number} comes before any `[section]`"))?;
        match (last_option, option) {
            (Some((name, outer)), _) if indentation > outer => options[name].extend(["\n", line]),
            (_, Some((name, value))) => {
                options.insert(name.to_owned(), value.to_owned());
                last_option = Some((name, indentation));
            }
            (_, None) => return Err(format!("line {number} is not `NAME=VALUE`")),
        }
    }
    for value in sections.values_mut().flat_map(Options::values_mut) {
        *value = unquoted(value.trim()).to_owned();
    }
    Ok(sections)
}

/// yum also takes a colon.
fn split_option(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once(['=', ':'])?;
    Some((name.trim(), value.trim())).filter(|(name, _)| !name.is_empty())
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([' ', '\t', '\n', ',']).filter(|item| !item.is_empty())
}

pub fn boolean(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "1" | "yes" | "true" | "on" => Some(true),
        "0" | "no" | "false" | "off" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tools_spelling_is_read() {
        let text = "\u{feff}; note\r\n[a] # note\r\nbaseurl = http://one\r\n#  http://old\r\n  http://two?x=y\r\n\
            # baseurl=http://own\nname: 'A'\n\n  [b]\n  enabled=0\n  include=kernel*\n[a]\ncost=1";
        let sections = parse(text).unwrap();
        assert_eq!(Vec::from_iter(items(&sections["a"]["baseurl"])), ["http://one", "http://two?x=y"]);
        assert_eq!(
            [COMMENTED_ADDRESS, "name", "cost"].map(|name| &sections["a"][name]),
            ["http://own", "A", "1"]
        );
        assert_eq!(Vec::from_iter(sections["b"].values()), ["0", "kernel*"]);
    }

    #[test]
    fn an_error_names_the_line_without_quoting_it() {
        for (text, error) in [
            ("password=hunter2", "line 1 comes before any `[section]`"),
            ("[a]\n\nhunter2", "line 3 is not `NAME=VALUE`"),
            ("include=http://a:hunter2@b/c", "line 1 includes another file, which gpufile does not follow"),
        ] {
            assert_eq!(parse(text).unwrap_err(), error);
        }
    }
}
