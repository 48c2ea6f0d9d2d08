use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::fault::Fault;
use super::ownership::Distro;
use super::*;
use crate::fs::under;

const LIST: &str = "/etc/apt/sources.list";

/// Contents that start with `-> ` make a link.
fn base(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, contents) in files {
        let path = under(root.path(), Path::new(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match contents.strip_prefix("-> ") {
            Some(target) => symlink(target, path).unwrap(),
            None => fs::write(path, contents).unwrap(),
        }
    }
    root
}

fn repositories(files: &[(&str, &str)]) -> Result<Vec<Repository>> {
    source_list::read(&Settings::of(Root(base(files).path())), Arch::Amd64)
}

fn lines(files: &[(&str, &str)]) -> Vec<String> {
    let text = repositories(files).unwrap().iter().map(Repository::lines).join("");
    text.lines().map(Into::into).collect()
}

fn repository(entry: &str) -> Repository {
    repositories(&[(LIST, &format!("deb {entry}"))]).unwrap().remove(0)
}

#[test]
fn both_formats_are_read_and_lose_their_logins() {
    let list = "# deb http://old/ a b\ndeb-src http://a/ s main\n\
        deb [ arch=amd64,i386 trusted=yes] http://me:p%2Fw@a/$(ARCH) s main # b\n\
        deb cdrom:[Disc #1 (amd64)]/ s main\r\n\tdeb \"file:/my repo\" ./\ndeb s3://id:[se/cret]@bucket/ s main";
    let stanzas = "## A note\ntypes: deb deb-src\nURIs: http://b/%7e\n# Between\n https://token@c/\nSuites: s\n\
        Components: main\nArchitectures-Remove: i386 armhf\nX-Repolib-Name: B\n\n\n\
        Enabled: no\nTypes: deb\nURIs: http://off\nSuites: ./\n";
    assert_eq!(
        lines(&[(LIST, list), ("/etc/apt/sources.list.d/b.sources", stanzas)]),
        [
            "deb [ arch=amd64,i386 trusted=yes ] http://a/amd64/ s main",
            "deb [  ] cdrom:%5BDisc%20%231%20(amd64)%5D/ s main",
            "deb [  ] file:/my%20repo/ ./",
            "deb [  ] s3://bucket/ s main",
            "deb [ arch-=i386,armhf ] http://b/%257e/ s main",
            "deb [ arch-=i386,armhf ] https://c/ s main",
        ]
    );
}

#[test]
fn a_malformed_entry_is_named_and_not_quoted() {
    let error = repositories(&[(LIST, "\ndeb http://me:hunter2@a/ suite")]).unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        "line 2 of the base's /etc/apt/sources.list is malformed; mend or remove it: \
         its suite must either end in `/` or have components"
    );
}

#[test]
fn settings_move_the_files_and_bring_no_programs() {
    let first = "/* Dir::Etc \"no\";\n */ #include \"/opt/more.conf\";\n// Dir \"/no\";\n# Dir \"/no\";\n\
        APT::Update::Pre-Invoke { \"a; b // c\"; };\nAcquire::http::Proxy-Auto-Detect \"/bin/find-proxy\";\n\
        Acquire { Check-Date \"false\"; Check-Valid-Until false }\n#clear Acquire::Check-Date;\n";
    let more = "Dir { Etc { SourceParts \"/opt/lists\"; sourcelist \"main.list\"; }; };\n\
        Binary::apt-get::APT::Default-Release \"s\";\n#include \"/opt/more.conf\";";
    let files = [
        ("/etc/apt/apt.conf.d/10first", "-> ../../../opt/first"),
        ("/etc/apt/apt.conf.d/20second.disabled", "Dir \"/no\";"),
        ("/opt/first", first),
        ("/opt/more.conf", more),
        (LIST, "deb http://unused/ ./"),
        ("/etc/apt/main.list", "deb http://main/ ./"),
        ("/opt/lists/linked.list", "-> /usr/share/linked"),
        ("/opt/lists/old.list.save", "deb http://unused/ ./"),
        ("/usr/share/linked", "deb http://linked/ ./"),
    ];
    assert_eq!(lines(&files), ["deb [  ] http://main/ ./", "deb [  ] http://linked/ ./"]);
    assert_eq!(
        Settings::of(Root(base(&files).path())).adopted(),
        "acquire::check-valid-until \"false\";\napt::default-release \"s\";\n"
    );
}

#[test]
fn options_of_later_releases_are_refused_where_they_have_an_effect() {
    let is_refused = |setting: &str, options: &str| {
        let base = base(&[("/etc/apt/apt.conf", setting)]);
        let repository = repository(&format!("[{options}] http://a/ s main"));
        update::check_options(&repository, &Settings::of(Root(base.path()))).is_err()
    };
    let options = ["", "snapshot=yes", "snapshot=no", "snapshot=20240301T030400Z", "exclude=a"];
    assert_eq!(options.map(|options| is_refused("", options)), [false, false, false, true, true]);
    let setting = "APT::Snapshot \"20240301T030400Z\";";
    assert_eq!(options.map(|options| is_refused(setting, options)), [true, true, false, true, true]);
}

#[test]
fn mirrors_come_by_priority_and_then_as_listed() {
    let list = "# http://no/\nhttp://me:pw@b/\nhttp://a\nfile:/part\tpriority:1 type:index\n\
        http://ports/\tarch:arm64\nhttp://old/\tcodename:old\nhttp://first/\tpriority:2 arch:amd64 suite:s\n";
    let mirrors = mirror_list::suitable(list, &repository("mirror+file:/list s main"), Arch::Amd64);
    assert_eq!(mirrors, ["http://first", "http://b", "http://a"]);
}

#[test]
fn a_mirror_of_the_distro_is_its_own_and_a_look_alike_is_not() {
    let base = base(&[("/etc/os-release", "ID=ubuntu\nVERSION_CODENAME=jammy")]);
    let owns = |working: &[&str], broken: &str| {
        let working = working.iter().map(|entry| repository(entry)).collect_vec();
        Distro::new(Root(base.path()), working.iter().collect()).owns(&repository(broken))
    };
    let mirror = ["http://corp/ubuntu jammy main restricted"];
    for own in [
        "http://corp/security jammy-security main",
        "http://other/ubuntu jammy universe",
        "http://corp/ubuntu approved extras",
        "https://esm.ubuntu.com/infra/ubuntu jammy-infra-security main",
    ] {
        assert!(owns(&mirror, own), "{own}");
    }
    for third_party in [
        "https://ppa.launchpadcontent.net/deadsnakes/ppa/ubuntu jammy main",
        "https://download.docker.com/linux/ubuntu jammy stable",
        "https://dl.google.com/linux/chrome/deb stable main",
        "https://download.virtualbox.org/virtualbox/debian jammy contrib",
        "http://repository.spotify.com stable non-free",
        "http://deb.debian.org/debian buster main",
        "https://apt.postgresql.org/pub/repos/apt jammy-pgdg main",
        "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/x86_64 /",
    ] {
        assert!(!owns(&mirror, third_party), "{third_party}");
    }
    assert!(owns(&["http://corp/updates jammy-updates main"], "http://corp/ubuntu jammy main"));
    assert!(owns(&[], "http://corp/frozen 2024-q1 all"));
}

#[test]
fn an_unknown_failure_is_not_taken_for_a_lasting_one() {
    let refusal = "cannot download http://a/InRelease: the server answered 404";
    let printed = format!(
        "Ign:1 http://a InRelease\n  {refusal}\nE: Write error - write (28: No space left on device)"
    );
    assert_eq!(Fault::of_update(&printed, &[refusal.to_owned()]).remedy, None);
}

#[test]
fn a_listed_file_gets_its_epoch_back_and_names_a_foreign_architecture() {
    let listed = |file: &str| {
        let line = format!("'file:/a b/c.deb' {file} 9 SHA256:{}", Digest::of("").hex());
        let download =
            |url: &str, sha256: Option<_>, size| Ok(Download::new(url, sha256.unwrap(), Some(size)));
        listed_file(&line, Arch::Amd64, download).unwrap()
    };
    let file = listed("g++_4%3a12-3_amd64.deb");
    assert_eq!((file.name.as_str(), file.version.as_str()), ("g++", "4:12-3"));
    assert_eq!((file.download.url.as_str(), file.download.size), ("file:/a b/c.deb", Some(9)));
    assert_eq!([listed("a_1_all.deb").name, listed("a_1_i386.deb").name], ["a", "a:i386"]);
}

#[test]
fn a_trusted_key_may_have_any_name_but_a_source_list_may_not() {
    let base =
        base(&[("/etc/apt/trusted.gpg.d/ops@corp.test.asc", ""), ("/etc/apt/sources.list.d/a@b.list", "")]);
    let settings = Settings::of(Root(base.path()));
    assert_eq!([Files::Keys, Files::Sources].map(|kind| settings.files(kind).len()), [1, 0]);
}
