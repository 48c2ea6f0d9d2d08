//! The container of a deb: an `ar` file of a version number and two tar archives.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tar::{EntryType, Header};

use crate::fs::{Attributes, Kind, absolute};

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;

pub fn is_deb(file: &Path) -> Result<bool> {
    let mut magic = [0; MAGIC.len()];
    Ok(File::open(file)?.read_exact(&mut magic).is_ok() && magic == MAGIC)
}

/// Reads members in dpkg's order. The `ar` library would allocate whatever a name table claims to need.
pub struct Reader {
    file: File,
    next: u64,
}

impl Reader {
    pub fn open(package: &Path) -> Result<Self> {
        ensure!(is_deb(package)?, "it is not a deb");
        let mut reader = Self { file: File::open(package)?, next: MAGIC.len() as u64 };
        let is_known = reader.member("debian-binary")?.fill_buf()?.starts_with(b"2.");
        ensure!(is_known, "its format is not 2, the only one that dpkg reads");
        Ok(reader)
    }

    /// The next member, whose name must start with `wanted`.
    pub fn member(&mut self, wanted: &str) -> Result<impl BufRead> {
        loop {
            let mut header = [0; HEADER_BYTES];
            self.file.seek(SeekFrom::Start(self.next))?;
            self.file.read_exact(&mut header).ok().with_context(|| format!("it has no {wanted}"))?;
            let [name, size] = [&header[..16], &header[48..58]].map(String::from_utf8_lossy);
            let name = name.trim_end();
            let size: u64 =
                size.trim_end().parse().ok().with_context(|| format!("it is damaged before {wanted}"))?;
            let end = self.next + HEADER_BYTES as u64 + size;
            ensure!(end <= self.file.metadata()?.len(), "it ends in the middle of {name}");
            self.next = end.next_multiple_of(2);
            // Signatures, for one, are named so.
            if !name.starts_with('_') {
                ensure!(name.starts_with(wanted), "it has {name} where {wanted} belongs");
                return Ok(BufReader::with_capacity(1 << 17, (&self.file).take(size)));
            }
        }
    }
}

/// A tar archive as dpkg-deb writes one. dpkg's path filters skip a name's first byte, taking it for the
/// dot of `./`, which the tar library's own functions would drop.
pub struct Builder(tar::Builder<Vec<u8>>);

impl Builder {
    pub fn new() -> Self {
        Self(tar::Builder::new(Vec::new()))
    }

    pub fn add_file(&mut self, name: &str, mode: u32, mut contents: &[u8]) -> Result<()> {
        self.add(Path::new(name), Kind::File(&mut contents), &Attributes::root(mode))
    }

    pub fn add(&mut self, name: &Path, kind: Kind, attributes: &Attributes) -> Result<()> {
        let dotted = |name: &Path| [b".", absolute(name).as_os_str().as_encoded_bytes()].concat();
        let mut contents = Vec::new();
        let (entry_type, target) = match kind {
            Kind::Directory => (EntryType::Directory, Vec::new()),
            Kind::File(file) => file.read_to_end(&mut contents).map(|_| (EntryType::Regular, Vec::new()))?,
            Kind::Symlink(target) => (EntryType::Symlink, target.as_os_str().as_encoded_bytes().to_vec()),
            Kind::HardLink(original) => (EntryType::Link, dotted(original)),
        };
        let mut header = header(entry_type, contents.len(), attributes)?;
        self.put_name(&mut header.as_old_mut().linkname, EntryType::GNULongLink, &target)?;
        self.put_name(&mut header.as_old_mut().name, EntryType::GNULongName, &dotted(name))?;
        header.set_cksum();
        Ok(self.0.append(&header, contents.as_slice())?)
    }

    fn put_name(&mut self, field: &mut [u8], if_long: EntryType, name: &[u8]) -> Result<()> {
        if name.len() > field.len() {
            let text = [name, b"\0"].concat();
            let mut header = header(if_long, text.len(), &Attributes::root(0o644))?;
            self.0.append_data(&mut header, "@LongLink", text.as_slice())?;
        }
        field.iter_mut().zip(name).for_each(|(slot, byte)| *slot = *byte);
        Ok(())
    }
}

fn header(entry_type: EntryType, size: usize, attributes: &Attributes) -> Result<Header> {
    let Attributes { access, owner, modified, .. } = attributes;
    let mut header = Header::new_gnu();
    header.set_entry_type(entry_type);
    header.set_size(size as u64);
    header.set_mode(access.mode);
    header.set_uid(access.uid.into());
    header.set_gid(access.gid.into());
    header.set_username(owner.user.as_deref().unwrap_or_default())?;
    header.set_groupname(owner.group.as_deref().unwrap_or_default())?;
    header.set_mtime((*modified).try_into().unwrap_or(0));
    Ok(header)
}

pub fn assemble(control: Builder, data: Builder) -> Result<Vec<u8>> {
    // Older dpkg takes no uncompressed control archive, and newer wants both compressed alike.
    let gzip = |Builder(tar)| -> std::io::Result<Vec<u8>> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        encoder.write_all(&tar.into_inner()?)?;
        encoder.finish()
    };
    let members = [
        ("debian-binary", b"2.0\n".to_vec()),
        ("control.tar.gz", gzip(control)?),
        ("data.tar.gz", gzip(data)?),
    ];
    let mut archive = ar::Builder::new(Vec::new());
    for (name, bytes) in members {
        archive.append(&ar::Header::new(name.into(), bytes.len() as u64), bytes.as_slice())?;
    }
    Ok(archive.into_inner()?)
}
