//! What the loader reads of an ELF file. No read is larger than [`WINDOW_BYTES`], whatever the file says.

use std::fs::File;
use std::os::unix::fs::FileExt;

use goblin::container::Ctx;
use goblin::elf::dynamic::Dynamic;
use goblin::elf::symver::{VER_FLG_WEAK, VerdefSection, VerneedSection};
use goblin::elf::{Elf, ProgramHeader, SectionHeader, dynamic, header, program_header, section_header};
use gpufile_model::checks::facts::Processor;

const HEADER_BYTES: u64 = 64;
/// Holds the dynamic section, or a table of versions, many times over.
const WINDOW_BYTES: u64 = 32 << 10;
const NAME_BYTES: u64 = 128;
/// For each table of a file.
const MAX_ENTRIES: usize = 1024;

/// A program or a shared library.
#[derive(Debug, Default)]
pub struct Binary {
    pub machine: u16,
    pub bits: u8,
    pub is_big_endian: bool,
    pub is_program: bool,
    pub interpreter: Option<String>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub skips_default_folders: bool,
    /// Each with the library that must define it.
    pub needed_versions: Vec<(String, String)>,
    /// Those that it defines. Linkers put the file's own name first.
    pub versions: Vec<String>,
}

impl Binary {
    /// None for any other file, relocatable objects and core dumps included.
    pub fn read(file: &File) -> Option<Self> {
        let header = Elf::parse_header(&window(file, 0, HEADER_BYTES)).ok()?;
        if !matches!(header.e_type, header::ET_EXEC | header::ET_DYN) {
            return None;
        }
        let context = Ctx::new(header.container().ok()?, header.endianness().ok()?);
        let count = usize::from(header.e_phnum);
        let table = window(file, header.e_phoff, (count * ProgramHeader::size(context)) as u64);
        let segments = ProgramHeader::parse(&table, 0, count, context).ok()?;
        let reader = Reader { file, context, segments };
        let interpreter = reader.segment(program_header::PT_INTERP);
        let mut binary = Self {
            machine: header.e_machine,
            bits: if context.is_big() { 64 } else { 32 },
            is_big_endian: !context.is_little_endian(),
            interpreter: interpreter.and_then(|segment| text(file, segment.p_offset)),
            ..Self::default()
        };
        // A file with only debug information keeps the segment, but nothing in it.
        if let Some(segment) = reader.segment(program_header::PT_DYNAMIC) {
            reader.read_dynamic(segment, &mut binary)?;
        }
        // libc has an interpreter too.
        binary.is_program =
            header.e_type == header::ET_EXEC || (binary.interpreter.is_some() && binary.soname.is_none());
        Some(binary)
    }

    pub fn is_for(&self, processor: &Processor) -> bool {
        (self.machine, self.bits) == (processor.machine, processor.bits)
    }
}

struct Reader<'a> {
    file: &'a File,
    context: Ctx,
    segments: Vec<ProgramHeader>,
}

impl Reader<'_> {
    fn segment(&self, kind: u32) -> Option<&ProgramHeader> {
        self.segments.iter().find(|segment| segment.p_type == kind && segment.p_filesz > 0)
    }

    fn offset_of(&self, address: u64) -> Option<u64> {
        let mut loaded = self.segments.iter().filter(|segment| segment.p_type == program_header::PT_LOAD);
        loaded.find_map(|segment| {
            let within = address.checked_sub(segment.p_vaddr).filter(|within| *within < segment.p_filesz)?;
            segment.p_offset.checked_add(within)
        })
    }

    fn read_dynamic(&self, segment: &ProgramHeader, binary: &mut Binary) -> Option<()> {
        // goblin parses whole files, so it is told that each window is one.
        let bytes = window(self.file, segment.p_offset, segment.p_filesz);
        let alone = ProgramHeader { p_offset: 0, p_filesz: bytes.len() as u64, ..segment.clone() };
        let entries = Dynamic::parse(&bytes, &[alone], self.context).ok()??.dyns;
        let values = |tag| entries.iter().filter(move |entry| entry.d_tag == tag).map(|entry| entry.d_val);
        let value = |tag| values(tag).next();
        let strings = self.offset_of(value(dynamic::DT_STRTAB)?)?;
        let string = |index: u64| text(self.file, strings.checked_add(index)?);
        let table = |sh_type, address, count| {
            let bytes = window(self.file, self.offset_of(value(address)?)?, WINDOW_BYTES);
            let (sh_size, sh_info) = (bytes.len() as u64, value(count)?.min(MAX_ENTRIES as u64) as u32);
            Some((bytes, [SectionHeader { sh_type, sh_size, sh_info, ..SectionHeader::default() }]))
        };

        binary.soname = value(dynamic::DT_SONAME).and_then(string);
        binary.needed = values(dynamic::DT_NEEDED).take(MAX_ENTRIES).filter_map(string).collect();
        binary.runpath = value(dynamic::DT_RUNPATH).and_then(string);
        if binary.runpath.is_none() {
            binary.rpath = value(dynamic::DT_RPATH).and_then(string);
        }
        binary.skips_default_folders =
            value(dynamic::DT_FLAGS_1).is_some_and(|flags| flags & dynamic::DF_1_NODEFLIB != 0);

        let defined = table(section_header::SHT_GNU_VERDEF, dynamic::DT_VERDEF, dynamic::DT_VERDEFNUM);
        if let Some((bytes, section)) = defined {
            let definitions = VerdefSection::parse(&bytes, &section, self.context).ok()??;
            let names = definitions.iter().filter_map(|version| version.iter().next().map(|v| v.vda_name));
            binary.versions = names.filter_map(|name| string(name as u64)).collect();
        }
        let needed = table(section_header::SHT_GNU_VERNEED, dynamic::DT_VERNEED, dynamic::DT_VERNEEDNUM);
        if let Some((bytes, section)) = needed {
            for library in VerneedSection::parse(&bytes, &section, self.context).ok()??.iter() {
                let name = string(library.vn_file as u64)?;
                let strong = library.iter().filter(|version| version.vna_flags & VER_FLG_WEAK == 0);
                let strong = strong.take(MAX_ENTRIES - binary.needed_versions.len());
                let versions = strong.filter_map(|version| string(version.vna_name as u64));
                binary.needed_versions.extend(versions.map(|version| (name.clone(), version)));
            }
        }
        Some(())
    }
}

/// Shorter than asked for at the end of the file.
fn window(file: &File, offset: u64, length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length.min(WINDOW_BYTES) as usize];
    let read = file.read_at(&mut bytes, offset).unwrap_or(0);
    bytes.truncate(read);
    bytes
}

fn text(file: &File, offset: u64) -> Option<String> {
    [NAME_BYTES, WINDOW_BYTES].into_iter().find_map(|length| {
        let bytes = window(file, offset, length);
        Some(std::ffi::CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into_owned())
    })
}
