//! Reads the reports in a file, which may be plain, compressed with gzip, or a zip archive.
//!
//! Parsing is far slower than unpacking and takes memory, so the unpacked size is checked against
//! the limits before anything is parsed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;
use zip::result::ZipError;

use super::names;
use crate::model::words::natural_order;
use crate::report::{Cause, Refusal, Report};
use crate::runners::Reader;

/// Enough of a file to tell which format it has.
pub const SNIFF_BYTES: u64 = 128 * 1024;

/// The limit for all the XML in one archive. If the limit for one report is higher, that applies.
const MAX_ARCHIVE_BYTES: u64 = 1024 * 1024 * 1024;
const MAX_ARCHIVE_FILES: usize = 100_000;

const ZIP_MARK: &[u8] = b"PK\x03\x04";

type Archive = ZipArchive<BufReader<File>>;

/// Hashes a report's unpacked bytes while they are read.
pub trait Hasher: Default {
    fn feed(&mut self, bytes: &[u8]);
}

/// Calls `take` for each report in the file at `path`. If the file is an archive, `take` also gets
/// the report's name in it. `take` is called at least once.
pub fn read_reports<H: Hasher, B>(
    reader: &mut Reader,
    path: &Path,
    max_bytes: u64,
    mut take: impl FnMut(Option<&str>, Result<(Report, H), Refusal>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match open_measured(path, max_bytes) {
        Err(error) => take(None, Err(Cause::from(error).into())),
        Ok((file, 1..)) if names::is_archive(&name) || file.buffer().starts_with(ZIP_MARK) => {
            read_archive(reader, file, max_bytes, take)
        }
        Ok((file, length)) => {
            take(None, read_one(reader, file, (length, max_bytes), names::is_json(&name)))
        }
    }
}

/// Reads a whole file, and decompresses it if it is gzip. The error is a clause such as "it cannot
/// be read", for the caller to put in a sentence.
pub fn read_unpacked(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("it cannot be read: {error}");
    let (file, length) = open_measured(path, limit).map_err(unreadable)?;
    if length > limit {
        return Err(format!("it is larger than the limit of {limit} bytes"));
    }
    if file.buffer().starts_with(ZIP_MARK) {
        return Err("it is a zip archive; unpack it first".to_owned());
    }
    let mut bytes = Vec::new();
    unpacked(file).and_then(|all| all.take(limit).read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}

/// Opens a file, and returns it with its unpacked length. The buffer is already filled, so the
/// caller can look at the first bytes.
fn open_measured(path: &Path, limit: u64) -> io::Result<(BufReader<File>, u64)> {
    let mut file = BufReader::new(super::open(path)?);
    if !is_gzip(&mut file)? {
        let length = file.get_ref().metadata()?.len();
        return Ok((file, length));
    }
    let length = measure(&mut file, limit);
    file.rewind()?;
    file.fill_buf()?;
    Ok((file, length))
}

/// Counts the unpacked bytes, and stops one byte past `limit`. Errors are ignored, because the
/// caller meets them again when it reads the bytes.
fn measure(bytes: impl BufRead, limit: u64) -> u64 {
    let Ok(all) = unpacked(bytes) else { return 0 };
    let most = limit.saturating_add(1);
    let mut counted = all.take(most);
    drop(io::copy(&mut counted, &mut io::sink()));
    most - counted.limit()
}

/// Browsers and CI services pack and unpack files without renaming them, so the content decides.
fn is_gzip(bytes: &mut impl BufRead) -> io::Result<bool> {
    Ok(bytes.fill_buf()?.starts_with(&[0x1f, 0x8b]))
}

fn unpacked<'a>(mut bytes: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(if is_gzip(&mut bytes)? { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) })
}

fn read_archive<H: Hasher, B>(
    reader: &mut Reader,
    file: BufReader<File>,
    max_bytes: u64,
    mut take: impl FnMut(Option<&str>, Result<(Report, H), Refusal>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let listed = ZipArchive::new(file).map_err(|error| unpacking_failed(&error));
    let listed = listed.and_then(|mut archive| Ok((members(&mut archive, max_bytes)?, archive)));
    let (members, mut archive) = match listed {
        Ok(listed) => listed,
        Err(cause) => return take(None, Err(cause.into())),
    };
    for ArchiveMember { name, index, length, is_archive } in members {
        let content = match archive.by_index(index) {
            _ if is_archive => {
                Err(Cause::OtherFormat("an archive inside an archive".to_owned()).into())
            }
            Ok(member) => read_one(reader, BufReader::new(member), (length, max_bytes), false),
            Err(error) => Err(unpacking_failed(&error).into()),
        };
        take(Some(&name), content)?;
    }
    ControlFlow::Continue(())
}

struct ArchiveMember {
    name: String,
    index: usize,
    /// The unpacked length in bytes.
    length: u64,
    is_archive: bool,
}

/// The members of the archive that may be reports, in natural order.
fn members(archive: &mut Archive, max_bytes: u64) -> Result<Vec<ArchiveMember>, Cause> {
    let member = |index| {
        let name = archive.name_for_index(index)?.ok()?.replace('\\', "/");
        let file_name = name.rsplit('/').next()?;
        let is_archive = names::is_archive(file_name);
        let is_wanted = is_archive || names::is_xml(file_name);
        is_wanted.then_some(ArchiveMember { name, index, length: 0, is_archive })
    };
    let mut members: Vec<ArchiveMember> = (0..archive.len()).filter_map(member).collect();
    match members.len() {
        0 => return Err(Cause::OtherFormat("an archive without XML files".to_owned())),
        1..=MAX_ARCHIVE_FILES => members.sort_by(|a, b| natural_order(&a.name, &b.name)),
        _ => return Err(Cause::ArchiveTooLarge(MAX_ARCHIVE_FILES as u64, "XML files")),
    }
    let (mut total, limit) = (0, MAX_ARCHIVE_BYTES.max(max_bytes));
    for member in members.iter_mut().filter(|member| !member.is_archive) {
        let Ok(file) = archive.by_index(member.index) else { continue };
        member.length = file.size();
        // The declared length may be too small, so we measure it. A member that is declared to be
        // over the limit is refused anyway, and need not be measured.
        if member.length <= max_bytes {
            member.length = measure(BufReader::new(file), max_bytes);
            total += member.length;
        }
        if total > limit {
            return Err(Cause::ArchiveTooLarge(limit, "bytes of XML"));
        }
    }
    Ok(members)
}

fn unpacking_failed(error: &ZipError) -> Cause {
    Cause::Unreadable(format!("the archive is damaged, unfinished or of an unusual kind ({error})"))
}

/// Reads one report, whose unpacked length is `length`.
fn read_one<H: Hasher>(
    reader: &mut Reader,
    bytes: impl BufRead,
    (length, max_bytes): (u64, u64),
    is_json: bool,
) -> Result<(Report, H), Refusal> {
    let bytes = unpacked(bytes).map_err(Cause::from)?;
    if length > max_bytes {
        // Only the start is read, to tell a report that is too large from a file in another format.
        let glance = reader.read_named(bytes.take(SNIFF_BYTES), SNIFF_BYTES, is_json).err();
        let is_report = glance.as_ref().is_none_or(|refusal| refusal.is_report);
        let too_large = Refusal { is_report, ..Cause::TooLarge(max_bytes).into() };
        return Err(glance.filter(|refusal| refusal.cause.is_other_format()).unwrap_or(too_large));
    }
    let mut hasher = H::default();
    Ok((reader.read_named(Hashed(bytes, &mut hasher), max_bytes, is_json)?, hasher))
}

struct Hashed<'h, R, H>(R, &'h mut H);

impl<R: Read, H: Hasher> Read for Hashed<'_, R, H> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(into)?;
        self.1.feed(&into[..length]);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traces_and_resource_forks_in_an_archives_folders_are_passed_over() {
        let mut zip = zip::ZipWriter::new(tempfile::tempfile().unwrap());
        for name in ["a/junit.xml", "a/more.zip", "a/trace.zip", "__MACOSX/a/._more.zip"] {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        }
        let mut archive = ZipArchive::new(BufReader::new(zip.finish().unwrap())).unwrap();
        let found = members(&mut archive, 1024).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it.name)), ["a/junit.xml", "a/more.zip"]);
    }
}
