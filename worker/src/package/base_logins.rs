//! The logins and tokens in an image's own apt and dnf settings. A download names the image that has its login,
//! and the step that needs it mounts that image.

use std::path::PathBuf;

use itertools::Itertools;

use super::rpm::dnf::{DnfRepository, DnfSettings};
use crate::fetch::apt_conf::{Files, Settings};
use crate::fetch::{BaseLogins, Login, mounted_images, parse_netrc};
use crate::fs::Root;

pub fn of_mounted_images() -> BaseLogins {
    let mut found = BaseLogins::default();
    for image in mounted_images() {
        add_those_of(Root(&image), &mut found);
    }
    found
}

fn add_those_of(image: Root, found: &mut BaseLogins) {
    let texts = |files: Vec<PathBuf>| files.iter().filter_map(|file| image.read(file).ok()).collect_vec();
    let apt = Settings::of(image);
    let (sources, netrcs) = (texts(apt.files(Files::Sources)), texts(apt.files(Files::Logins)));
    let words = sources.iter().flat_map(|text| text.split_whitespace());
    let mirror_lists =
        texts(words.filter_map(|word| word.strip_prefix("mirror+file:")).map(Into::into).collect());

    let in_sources = sources.iter().chain(&mirror_lists).flat_map(|text| settings(text).flat_map(urls));
    for url in in_sources {
        found.logins.extend(Login::in_url(url, fixed_part(url)));
        found.addresses.push(url.to_owned());
    }
    found.logins.extend(netrcs.iter().flat_map(|text| parse_netrc(text)));
    // Settings that cannot be read are for the listing to refuse.
    if let Ok(dnf) = DnfSettings::read(image, Default::default()) {
        for repository in &dnf.repositories {
            add_dnf_repository(repository, &dnf, image, found);
        }
        found.secret_values.extend(dnf.secret_values);
    }
}

fn add_dnf_repository(repository: &DnfRepository, dnf: &DnfSettings, image: Root, found: &mut BaseLogins) {
    let value = |name| dnf.inherited(repository, name);
    let mut add = |url: &str, scope: &str| {
        let of_settings =
            || Some(Login::new(scope, value("username")?, value("password").unwrap_or_default()));
        found.logins.extend(Login::in_url(url, scope).or_else(of_settings));
        found.addresses.push(url.to_owned());
    };
    let own_list = repository.list().and_then(|list| image.read(list.strip_prefix("file://")?).ok());
    let listed = own_list.iter().flat_map(|text| settings(text));
    for url in repository.items("baseurl").chain(repository.items("gpgkey")).chain(listed).flat_map(urls) {
        add(url, fixed_part(url));
    }
    // A list's login is also for the mirrors on the same server.
    for url in repository.list().into_iter().flat_map(urls) {
        add(url, &url.splitn(4, '/').take(3).join("/"));
    }
}

fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']))
}

fn urls(line: &str) -> impl Iterator<Item = &str> {
    let start = |word: &str| ["http://", "https://"].iter().filter_map(|scheme| word.find(scheme)).min();
    line.split_whitespace().filter_map(move |word| Some(word[start(word)?..].trim_end_matches([',', '"'])))
}

/// The folders of an address that come before any variable.
fn fixed_part(url: &str) -> &str {
    let path = url.match_indices('/').nth(2).map_or(url.len(), |(start, _)| start);
    let variable = url[path..].find('$').and_then(|dollar| url[..path + dollar].rfind('/'));
    &url[..variable.unwrap_or(url.len())]
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::fetch::Logins;

    #[test]
    fn logins_are_found_wherever_apt_and_dnf_keep_them() {
        let image = tempfile::tempdir().unwrap();
        let repositories = "[a]\nbaseurl=https://dnf.test/a/$releasever/os\nusername = one\npassword=$token\n\
            proxy=http://proxy.test\n[b]\nbaseurl=https://two:p$2@dnf.test/b/el$releasever\n\
            [c]\nmirrorlist=https://three:3@list.test/list?arch=$basearch\n[open]\nbaseurl=https://dnf.test/open";
        for (path, text) in [
            (
                "etc/apt/sources.list",
                "# deb http://old:0@apt.test/ s m\ndeb [a=b] http://me:p%40@apt.test/a s m",
            ),
            ("etc/apt/sources.list.d/b.sources", "URIs: https://open.test https://token@apt.test/b/"),
            ("etc/apt/sources.list.d/d.list", "deb mirror+file:/etc/mirrors s m"),
            ("etc/mirrors", "https://four:4@apt.test/d/\tpriority:1"),
            ("etc/apt/apt.conf", "Dir::Etc::netrc \"/opt/netrc\";"),
            ("opt/netrc", "machine apt.test/e login five password 5"),
            (
                "etc/apt/auth.conf.d/90ubuntu-advantage",
                "machine esm.test/apps/ubuntu/ login bearer password 6  # ubuntu-pro-client",
            ),
            ("etc/apt/auth.conf.d/c.conf", "machine apt.test/c login you password 1"),
            ("etc/distro.repos.d/a.repo", repositories),
            ("etc/dnf/vars/token", "secret\n"),
        ] {
            fs::create_dir_all(image.path().join(path).parent().unwrap()).unwrap();
            fs::write(image.path().join(path), text).unwrap();
        }
        let mut found = BaseLogins::default();
        add_those_of(Root(image.path()), &mut found);
        assert_eq!(found.secret_values, ["secret"]);
        let logins = Logins { given: Vec::new(), of_base: found.logins };
        for (url, userinfo) in [
            ("http://apt.test/a/pool/x.deb", Some("me:p%40")),
            ("https://apt.test/b/pool/x.deb", Some("token:")),
            ("https://apt.test/c/pool/x.deb", Some("you:1")),
            ("https://apt.test/d/pool/x.deb", Some("four:4")),
            ("https://apt.test/e/pool/x.deb", Some("five:5")),
            ("https://esm.test/apps/ubuntu/pool/x.deb", Some("bearer:6")),
            ("https://dnf.test/a/8/os/x.rpm", Some("one:secret")),
            ("https://dnf.test/b/el8/x.rpm", Some("two:p%242")),
            ("https://list.test/el8/x.rpm", Some("three:3")),
            ("http://apt.test/other/x.deb", None),
            ("https://dnf.test/open/x.rpm", None),
            ("http://proxy.test/", None),
        ] {
            assert_eq!(logins.find(url).and_then(Login::userinfo).as_deref(), userinfo, "{url}");
        }
    }
}
