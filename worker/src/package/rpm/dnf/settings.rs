//! A base's repositories, from wherever yum, dnf, microdnf or dnf5 would read them. The toolchain's dnf
//! reads none of these files: it would follow links out of the base, and knows less than newer ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::url::credentials::names_a_secret;
use indexmap::IndexMap;
use itertools::Itertools;

use super::ini;
use super::ini::Options;
use super::variables::Variables;
use crate::fetch::escaped_proxy;
use crate::fs::Root;
use crate::holds::without_own_excludes;

/// The first that exists counts.
const MAIN_FILES: [&str; 2] = ["/etc/dnf/dnf.conf", "/etc/yum.conf"];
const REPOSITORY_FOLDERS: &str =
    "/etc/yum.repos.d /etc/yum/repos.d /etc/distro.repos.d /usr/share/dnf5/repos.d";
// In these, a later folder's file hides an earlier one's of the same name.
const VARIABLE_FOLDERS: &str = "/usr/share/dnf5/vars.d /etc/yum/vars /etc/dnf/vars";
const DROP_IN_FOLDERS: &str = "/usr/share/dnf5/libdnf.conf.d /etc/dnf/libdnf5.conf.d";
const OVERRIDE_FOLDERS: &str = "/usr/share/dnf5/repos.override.d /etc/dnf/repos.override.d";
const MAIN: &str = "main";

/// Variables are expanded throughout.
pub struct Settings {
    pub main: Options,
    pub variables: Variables,
    /// Those of the variables that are named like credentials.
    pub secret_values: Vec<String>,
    /// The enabled ones.
    pub repositories: Vec<Repository>,
    /// Files of repositories, and why each could not be read.
    pub unreadable: Vec<(PathBuf, String)>,
}

pub struct Repository {
    pub id: String,
    pub file: PathBuf,
    /// Its own, without those that it inherits.
    pub options: Options,
}

impl Settings {
    /// The base's files may override the `variables` that are given.
    pub fn read(base: Root, mut variables: Variables) -> Result<Self, RequestError> {
        let essential = |file: &Path| {
            let refusal = |why| RequestError::new(Key::Base, format!("the base's {}: {why}", file.display()));
            sections_of(base, file).map_err(refusal)
        };
        let main_file = MAIN_FILES.map(PathBuf::from).into_iter().find(|file| base.find(file).is_some());
        let mut main = Options::new();
        for file in layered_files(base, DROP_IN_FOLDERS, ".conf").iter().chain(&main_file) {
            main.extend(essential(file)?.shift_remove(MAIN).unwrap_or_default());
        }
        let mut secret_values = Vec::new();
        for file in layered_files(base, main.get("varsdir").map_or(VARIABLE_FOLDERS, String::as_str), "") {
            if let (Some(name), Ok(text)) = (file.file_name(), base.read(&file)) {
                let (name, value) = (name.to_string_lossy(), text.lines().next().unwrap_or_default());
                variables.set(&name, value);
                secret_values.extend(names_a_secret(&name).then(|| value.to_owned()));
            }
        }
        let main = expanded(main, &variables);

        let folders = ini::items(main.get("reposdir").map_or(REPOSITORY_FOLDERS, String::as_str));
        let files = main_file.into_iter().chain(folders.flat_map(|folder| files_in(base, folder, ".repo")));
        let (mut repositories, mut unreadable) = (Vec::new(), Vec::new());
        for file in files {
            match sections_of(base, &file) {
                Ok(sections) => repositories.extend(sections.into_iter().map(|(id, options)| Repository {
                    id: variables.expand(&id),
                    file: file.clone(),
                    options: expanded(options, &variables),
                })),
                Err(why) => unreadable.push((file, why)),
            }
        }
        let mut repositories = repositories.into_iter().unique_by(|known| known.id.clone()).collect_vec();
        for file in layered_files(base, OVERRIDE_FOLDERS, ".repo") {
            for (ids, options) in essential(&file)? {
                let (ids, options) = (variables.expand(&ids), expanded(options, &variables));
                let is_meant = |id: &str| glob::Pattern::new(&ids).is_ok_and(|pattern| pattern.matches(id));
                for repository in repositories.iter_mut().filter(|repository| is_meant(&repository.id)) {
                    repository.options.extend(options.clone());
                }
            }
        }
        repositories.retain(|repository| repository.id != MAIN && repository.flag("enabled") != Some(false));
        Ok(Self { main, variables, secret_values, repositories, unreadable })
    }

    pub fn inherited<'a>(&'a self, repository: &'a Repository, name: &str) -> Option<&'a str> {
        let value = repository.options.get(name).or_else(|| self.main.get(name));
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    /// As in dnf, a value that is no boolean is ignored, and the main one counts.
    pub fn is_on(&self, repository: &Repository, name: &str) -> bool {
        repository.flag(name).or_else(|| ini::boolean(self.main.get(name)?)) == Some(true)
    }
}

impl Repository {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        ini::boolean(self.option(name)?)
    }

    pub fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        ini::items(self.option(name).unwrap_or_default())
    }

    /// The address of its metalink or mirror list.
    pub fn list(&self) -> Option<&str> {
        self.option("metalink").or_else(|| self.option("mirrorlist"))
    }

    /// Those of its folders, and of its list.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.items("baseurl").chain(self.list())
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` in {}", self.id, self.file.display())
    }
}

fn sections_of(base: Root, file: &Path) -> Result<IndexMap<String, Options>, String> {
    let text = base.read(file).map_err(|error| format!("it cannot be read: {}", error.root_cause()))?;
    ini::parse(&without_own_excludes(&text))
}

/// dnf5's `pkg_gpgcheck` gets its older name, and a proxy's login is escaped.
fn expanded(options: Options, variables: &Variables) -> Options {
    let option = |(name, value): (String, String)| {
        let value = variables.expand(&value);
        match name.as_str() {
            "pkg_gpgcheck" => ("gpgcheck".to_owned(), value),
            "proxy" if value.contains('@') => (name, escaped_proxy(&value)),
            _ => (name, value),
        }
    };
    options.into_iter().map(option).collect()
}

/// By their paths inside the base, in the order of their names.
fn files_in(base: Root, folder: &str, ending: &str) -> Vec<PathBuf> {
    let entries = base.find(folder).into_iter().flat_map(fs::read_dir).flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let names = names.filter(|name| name.ends_with(ending) && !name.starts_with('.'));
    let names = names.sorted_by(|left, right| left.strip_suffix(ending).cmp(&right.strip_suffix(ending)));
    names.map(|name| Path::new(folder).join(name)).collect()
}

fn layered_files(base: Root, folders: &str, ending: &str) -> Vec<PathBuf> {
    let files = ini::items(folders).flat_map(|folder| files_in(base, folder, ending));
    let by_name: BTreeMap<_, _> = files.map(|file| (file.file_name().map(ToOwned::to_owned), file)).collect();
    by_name.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A text that starts with `-> ` makes a link.
    fn settings(files: &[(&str, &str)]) -> Result<Settings, RequestError> {
        let base = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let file = base.path().join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            match text.strip_prefix("-> ") {
                Some(target) => std::os::unix::fs::symlink(target, file).unwrap(),
                None => fs::write(file, text).unwrap(),
            }
        }
        let mut variables = Variables::default();
        variables.set("releasever", "10");
        Settings::read(Root(base.path()), variables)
    }

    fn summary(settings: &Settings) -> Vec<String> {
        let line =
            |repository: &Repository| format!("{} {}", repository.id, repository.addresses().join(" "));
        settings.repositories.iter().map(line).collect()
    }

    #[test]
    fn every_default_folder_is_read_through_links_inside_the_base() {
        let settings = settings(&[
            ("etc/yum.repos.d/a.repo", "-> /opt/a"),
            ("opt/a", "[a-$releasever_major]\nbaseurl=$one/$two/$releasever_minor\n[off]\nenabled = False"),
            ("etc/yum.repos.d/a.repo.rpmsave", "[saved]"),
            ("etc/yum.repos.d/dangling.repo", "-> /nowhere"),
            ("etc/yum/repos.d", "-> /opt/more"),
            ("opt/more/b.repo", "[b]\nmirrorlist=list\n[a-9]\nbaseurl=again"),
            ("etc/distro.repos.d/c.repo", "[c]\nbaseurl=c"),
            ("etc/yum/vars/one", "-> /opt/one"),
            ("opt/one", "1\nmore"),
            ("etc/yum/vars/two", "yum"),
            ("etc/dnf/vars/two", "dnf\n"),
            ("etc/dnf/vars/releasever", "9.4\n"),
        ])
        .unwrap();
        assert_eq!(summary(&settings), ["a-9 1/dnf/4", "b list", "c c"]);
        assert_eq!(settings.unreadable[0].0, Path::new("/etc/yum.repos.d/dangling.repo"));
    }

    #[test]
    fn a_proxys_password_is_escaped_before_curl_can_quote_it() {
        let settings =
            settings(&[("etc/dnf/dnf.conf", "[main]\nproxy=me:1/b@proxy:1\n[a]\nproxy=_none_")]).unwrap();
        assert_eq!(settings.main["proxy"], "http://me:1%2Fb@proxy:1");
        assert_eq!(settings.repositories[0].option("proxy"), Some("_none_"));
    }

    #[test]
    fn a_garbled_switch_does_not_turn_a_check_off() {
        let main = "[main]\ngpgcheck=1\n[a]\ngpgcheck=1  # required\n[b]\ngpgcheck=\n[c]\ngpgcheck=0";
        let settings = settings(&[("etc/dnf/dnf.conf", main)]).unwrap();
        let checks = settings.repositories.iter().map(|repository| settings.is_on(repository, "gpgcheck"));
        assert_eq!(checks.collect_vec(), [true, true, false]);
    }

    #[test]
    fn the_main_file_names_other_folders_and_has_repositories_of_its_own() {
        let main = "[main]\nreposdir=/opt/$x, /none\nvarsdir=/opt/vars\ngpgcheck=1\n[inline]\nbaseurl=$x";
        let files =
            [("opt/vars/x", "r"), ("opt/r/a.repo", "[a]\nbaseurl=a"), ("etc/yum.repos.d/b.repo", "[b]")];
        let read = settings(&[&files[..], &[("etc/yum.conf", main)]].concat()).unwrap();
        assert_eq!(summary(&read), ["inline r", "a a"]);
        assert!(read.is_on(&read.repositories[1], "gpgcheck"));
        let refusal = settings(&[("etc/yum.conf", "[main]\nodd")]).err().unwrap();
        assert_eq!(refusal.message, "the base's /etc/yum.conf: line 2 is not `NAME=VALUE`");
    }

    #[test]
    fn dnf5s_overrides_and_drop_ins_count() {
        let fedora = "[fedora]\nmetalink=list\n[updates]\nenabled=0\nbaseurl=u\n[fedora-cisco-openh264]";
        let settings = settings(&[
            ("usr/share/dnf5/repos.d/fedora.repo", fedora),
            ("usr/share/dnf5/libdnf.conf.d/20.conf", "[main]\npkg_gpgcheck=True"),
            ("usr/share/dnf5/vars.d/host", "corp"),
            ("usr/share/dnf5/repos.override.d/99.repo", "[*]\nenabled=0"),
            ("usr/share/dnf5/repos.override.d/10.repo", "[up*]\nenabled=1\n[fedora]\nbaseurl=earlier"),
            ("etc/dnf/repos.override.d/99.repo", "[fedora]\nmetalink=\nbaseurl=$host\n[*264]\nenabled=0"),
        ])
        .unwrap();
        assert_eq!(summary(&settings), ["fedora corp", "updates u"]);
        assert!(settings.is_on(&settings.repositories[0], "gpgcheck"));
    }
}
