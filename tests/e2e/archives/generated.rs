//! Packages full of ordinary oddities, the same for the same seed.

use sha2::{Digest, Sha256};

use super::trial::Family;

/// The first package's script makes this user and group.
const NEW: &str = "newcomer";
/// Packing turns this character into a byte that is not UTF-8.
pub const NOT_UTF8: char = '¤';
const OWNERS: [&str; 5] = ["root", "root", "daemon", NEW, "stranger"];
const PARENTS: [&str; 7] = ["/opt", "/etc", "/lib", "/sbin", "/srv/link", "/usr/share/doc", "/usr/share/man"];

pub struct Package {
    pub name: String,
    pub entries: Vec<Entry>,
    pub needs_first: Option<String>,
    /// Shell scripts, around the install.
    pub before: String,
    pub after: String,
    /// Further sections of an rpm's spec.
    pub sections: &'static str,
    /// In the spelling of rpm's macro.
    pub payload: &'static str,
}

#[derive(Clone)]
pub struct Entry {
    pub path: String,
    pub kind: Kind,
    pub mode: u32,
    pub user: &'static str,
    pub group: &'static str,
    /// As in an rpm's spec. In a deb, `%config` makes a conffile.
    pub marks: &'static str,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Directory,
    File(String),
    Symlink(String),
    HardLink(String),
}

impl Package {
    pub fn new(name: &str, entries: Vec<Entry>) -> Self {
        let (needs_first, before, after, sections) = Default::default();
        Self { name: name.into(), entries, needs_first, before, after, sections, payload: "w1.zstdio" }
    }
}

impl Entry {
    pub fn new(path: &str, kind: Kind) -> Self {
        Self { path: path.into(), kind, mode: 0o755, user: "root", group: "root", marks: "" }
    }

    fn also_named(&self, path: &str) -> Self {
        Self { path: path.into(), kind: Kind::HardLink(self.path.clone()), ..self.clone() }
    }
}

pub fn packages(family: Family, seed: u64, count: usize) -> Vec<Package> {
    let mut dice = Dice { seed, rolls: 0 };
    let random = (1..count).map(|number| random(family, &format!("odd{number}"), &mut dice));
    [first(family)].into_iter().chain(random).collect()
}

/// What chance might miss, and what meets the base's own paths.
fn first(family: Family) -> Package {
    let file = |path: &str, marks| Entry { marks, ..Entry::new(path, Kind::File(path.into())) };
    let folder = |path: &str| Entry { mode: 0o775, user: "daemon", ..Entry::new(path, Kind::Directory) };
    let capable =
        Entry { group: NEW, mode: 0o2750, ..file("/usr/bin/capable", "%caps(cap_net_raw,cap_ipc_lock=ep)") };
    let (conffile, plain) = (file("/etc/linked.conf", "%config"), file("/etc/plain", ""));
    let mut entries = vec![
        folder("/srv/theirs"),
        file("/etc/kept", "%config(noreplace)"),
        Entry { kind: Kind::File("same".into()), ..file("/etc/same", "%config(noreplace)") },
        file("/etc/replaced", "%config"),
        file("/etc/excluded.conf", "%config"),
        file("/etc/diverted", ""),
        file("/usr/bin/overridden", ""),
        file("/usr/bin/pinger", "%caps(cap_net_raw=p)"),
        file(&format!("/opt/latin-{NOT_UTF8}"), ""),
        Entry { user: "stranger", group: NEW, mode: 0o6755, ..file("/usr/bin/strangers", "") },
        capable.clone(),
        capable.also_named("/usr/bin/capable-too"),
        conffile.clone(),
        Entry { marks: "", ..conffile.also_named("/etc/linked.copy") },
        plain.clone(),
        Entry { marks: "%config", ..plain.also_named("/etc/plain.conf") },
    ];
    let mut after = String::from("echo $1 >/configured");
    if family == Family::Deb {
        // dpkg's layer cannot link to an unchanged file of a lower one, so only the contents count.
        after += "; cd /etc; cp -p plain.conf parted; mv parted plain.conf";
        entries.extend([folder("/srv/link"), file(r"/etc/a*[b\c", "%config")]);
    }
    let sections = "%pretrans -p <lua>\nio.open('/lua', 'w'):write(arg[2]):close()\n\
        %posttrans -e\necho %%{_dbpath} $PATH >/expanded\n";
    Package {
        before: format!("useradd --system --user-group --home-dir / {NEW}"),
        after,
        sections,
        ..Package::new("first", entries)
    }
}

fn random(family: Family, name: &str, dice: &mut Dice) -> Package {
    let names = ["plain".to_owned(), "long-".repeat(40), "größe 大小".into(), "it's -$x;".into()];
    let mut entries = Vec::new();
    for parent in PARENTS {
        let folder = format!("{parent}/{name}");
        entries.push(dice.entry(&folder, Kind::Directory, &[0o755, 0o700, 0o1777, 0o2775]));
        for number in 0..dice.pick(&[0, 1, 4, 8]) {
            let path = format!("{folder}/{number}{}", dice.pick(&names));
            if dice.pick(&[true, false, false, false]) {
                let target = dice.pick(&["..", "/etc/passwd", "nowhere", &names[1]]).into();
                entries.push(dice.entry(&path, Kind::Symlink(target), &[0o777]));
                continue;
            }
            let contents = Kind::File(path.repeat(dice.pick(&[0, 1, 300])));
            let mut file = dice.entry(&path, contents, &[0o644, 0o400, 0o755, 0o4755, 0o2755, 0o6711]);
            file.marks = dice.pick(match family {
                Family::Deb => &["", "", "%config"][..],
                Family::Rpm => &[
                    "",
                    "%config",
                    "%config(noreplace)",
                    "%ghost",
                    "%doc",
                    "%license",
                    "%lang(de)",
                    "%lang(en)",
                    "%caps(cap_sys_nice=eip)",
                ],
            });
            let names = if file.marks.is_empty() || file.marks.starts_with("%caps") {
                dice.pick(&[0, 0, 2])
            } else {
                0
            };
            entries.push(file.clone());
            entries.extend((0..names).map(|number| file.also_named(&format!("{path}.{number}"))));
        }
    }
    Package {
        needs_first: Some("first".into()),
        after: format!("cat /configured >/opt/{name}/configured"),
        payload: dice.pick(&["w1.gzdio", "w1.bzdio", "w1.xzdio", "w1.lzdio", "w1.zstdio", "w.ufdio"]),
        ..Package::new(name, entries)
    }
}

struct Dice {
    seed: u64,
    rolls: u64,
}

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rolls += 1;
        choices[usize::from(Sha256::digest(format!("{} {}", self.seed, self.rolls))[0]) % choices.len()]
            .clone()
    }

    fn entry(&mut self, path: &str, kind: Kind, modes: &[u32]) -> Entry {
        Entry {
            mode: self.pick(modes),
            user: self.pick(&OWNERS),
            group: self.pick(&OWNERS),
            ..Entry::new(path, kind)
        }
    }
}
