use rusqlite::Connection;
use tempfile::TempDir;

use super::*;

const FIXED: i64 = FIXED_TIME as i64;
const LAST_YEAR: i64 = 1_700_000_000;

/// An image before and after a step that is running now.
struct Step {
    before: TempDir,
    root: TempDir,
    started: i64,
}

impl Step {
    fn new(files: &[(&str, &str, i64)]) -> Self {
        let started = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - 10;
        let step = Self { before: TempDir::new().unwrap(), root: TempDir::new().unwrap(), started };
        for (root, (name, text, time)) in itertools::iproduct!([&step.before, &step.root], files) {
            set_time(&write(root, name, text), *time).unwrap();
        }
        step
    }

    fn normalize(&self) {
        Change { root: self.root.path(), before: self.before.path(), started: self.started }
            .normalize()
            .unwrap();
    }

    fn time(&self, name: &str) -> i64 {
        self.root.path().join(name).symlink_metadata().unwrap().mtime()
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.root.path().join(name)).ok()
    }
}

fn write(root: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = root.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, contents).unwrap();
    path
}

#[test]
fn only_times_from_the_clock_are_replaced() {
    let just_now = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let step = Step::new(&[("new-base", "", just_now), ("edited", "a", LAST_YEAR), ("again", "a", FIXED)]);
    set_time(&write(&step.root, "usr/packaged", ""), LAST_YEAR).unwrap();
    std::os::unix::fs::symlink("packaged", step.root.path().join("usr/link")).unwrap();
    write(&step.root, "edited", "b");
    write(&step.root, "again", "b");
    step.normalize();
    assert_eq!(["new-base", "usr/packaged"].map(|name| step.time(name)), [just_now, LAST_YEAR]);
    assert_eq!(["edited", "usr", "usr/link"].map(|name| step.time(name)), [FIXED; 3]);
    assert_eq!(step.time("again"), FIXED - 1, "or the change could be missed");
}

#[test]
fn records_of_the_run_are_undone() {
    let step = Step::new(&[("var/log/old.log", "base", LAST_YEAR)]);
    let names = ["var/log/old.log", "var/log/new.log", "var/cache/ldconfig/aux-cache"];
    names.iter().for_each(|name| _ = write(&step.root, name, "today"));
    step.normalize();
    assert_eq!(names.map(|name| step.read(name)), [Some(b"base".to_vec()), Some(Vec::new()), None]);
    assert_eq!(step.time(names[0]), LAST_YEAR);
}

#[test]
fn new_users_get_the_fixed_day() {
    let today = UNIX_EPOCH.elapsed().unwrap().as_secs() / 86400;
    let base = format!("root:*:{today}:0:::::\n");
    let step = Step::new(&[("etc/shadow", &base, LAST_YEAR)]);
    write(&step.root, "etc/shadow", format!("{base}a:!:{today}::::::\nb:!:0::::::\n"));
    step.normalize();
    assert_eq!(step.read("etc/shadow").unwrap(), format!("{base}a:!:10957::::::\nb:!:0::::::\n").as_bytes());
}

#[test]
fn bytecode_follows_its_sources_time() {
    let step = Step::new(&[]);
    let bytecode = |words: [i64; 2]| {
        [*b"U\r\r\n", (words[0] as u32).to_le_bytes(), (words[1] as u32).to_le_bytes()].concat()
    };
    let cases = [
        ("old-python.pyc", [step.started, 7], [FIXED, 7]),
        ("new-python.pyc", [0, step.started], [0, FIXED]),
        ("packaged-source.pyc", [0, LAST_YEAR], [0, LAST_YEAR]),
        ("by-hash.pyc", [3, step.started], [3, step.started]),
    ];
    cases.iter().for_each(|(name, written, _)| _ = write(&step.root, name, bytecode(*written)));
    step.normalize();
    cases
        .iter()
        .for_each(|(name, _, normalized)| assert_eq!(step.read(name), Some(bytecode(*normalized)), "{name}"));
}

#[test]
fn an_rpm_database_forgets_when_it_was_written() {
    let header = |time: u32| [2, 8, 1008, 4, 0, 1, 1128, 4, 4, 1, time, time].map(u32::to_be_bytes).concat();
    let normalized = |seconds_into_the_step: i64| {
        let step = Step::new(&[]);
        let path = write(&step.root, "rpmdb.sqlite", "");
        let database = Connection::open(&path).unwrap();
        let tables =
            "CREATE TABLE Packages (hnum INTEGER PRIMARY KEY, blob); CREATE TABLE Installtid (key, hnum)";
        database.execute_batch(&format!("PRAGMA journal_mode = WAL; {tables}")).unwrap();
        for (number, time) in [(1, LAST_YEAR as u32), (2, (step.started + seconds_into_the_step) as u32)] {
            database.execute("INSERT INTO Packages VALUES (?1, ?2)", (number, header(time))).unwrap();
            database.execute("INSERT INTO Installtid VALUES (?1, ?2)", (time.to_le_bytes(), number)).unwrap();
        }
        drop(database);
        write(&step.root, "rpmdb.sqlite-shm", "random");
        step.normalize();
        assert_eq!((step.read("rpmdb.sqlite-shm"), step.read("rpmdb.sqlite-wal")), (Some(Vec::new()), None));
        step.read("rpmdb.sqlite").unwrap()
    };
    let database = normalized(0);
    assert!(database == normalized(5));
    for header in [header(LAST_YEAR as u32), header(FIXED_TIME)] {
        assert!(database.windows(header.len()).any(|bytes| bytes == header));
    }
}

#[test]
fn yums_list_of_packages_becomes_older_than_a_changed_database() {
    let (mark, database) = ("var/lib/yum/rpmdb-indexes/version", "var/lib/rpm/Packages");
    let step = Step::new(&[(mark, "", LAST_YEAR), (database, "old", LAST_YEAR)]);
    step.normalize();
    assert_eq!(step.time(mark), LAST_YEAR);
    write(&step.root, database, "newer");
    step.normalize();
    assert!(step.time(mark) < step.time(database));
}
