//! Reads the reports in a file: itself, or what it unpacks to.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;
use zip::result::ZipError;

use super::names;
use crate::model::words::natural_order;
use crate::report::{self, Cause, Reader, Refusal, Report};

/// Enough of a file to tell which format it has.
const GLANCE_BYTES: u64 = 128 * 1024;

/// Is fed a report's bytes, after unpacking.
pub trait Hasher: Default {
    fn feed(&mut self, bytes: &[u8]);
}

/// Calls `take` for each report in the file at `path`, with its name there if that is an archive.
/// It is called at least once.
pub fn read_reports<H: Hasher, B>(
    reader: &mut Reader,
    path: &Path,
    max_bytes: u64,
    mut take: impl FnMut(Option<&str>, Result<(Report, H), Refusal>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let opened = super::open(path).and_then(|file| {
        let length = file.metadata()?.len();
        let mut file = BufReader::new(file);
        Ok((file.fill_buf()?.starts_with(b"PK\x03\x04"), length, file))
    });
    let is_named_zip =
        path.file_name().is_some_and(|name| names::is_archive(&name.to_string_lossy()));
    match opened {
        Err(error) => take(None, Err(Cause::from(error).into())),
        Ok((is_zip, 1.., file)) if is_zip || is_named_zip => {
            read_archive(reader, file, max_bytes, take)
        }
        Ok((_, length, file)) => take(None, read_one(reader, file, length, max_bytes)),
    }
}

fn read_archive<H: Hasher, B>(
    reader: &mut Reader,
    file: BufReader<File>,
    max_bytes: u64,
    mut take: impl FnMut(Option<&str>, Result<(Report, H), Refusal>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut archive = match ZipArchive::new(file) {
        Ok(archive) => archive,
        Err(error) => return take(None, Err(unpacking_failed(&error))),
    };
    let named = (0..archive.len())
        .filter_map(|index| Some((archive.name_for_index(index)?.ok()?.replace('\\', "/"), index)));
    let file_name = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
    let is_wanted = |name: &str| names::is_xml(&file_name(name)) || names::is_archive(name);
    let mut members: Vec<(String, usize)> = named.filter(|(name, _)| is_wanted(name)).collect();
    members.sort_by(|(a, _), (b, _)| natural_order(a, b));
    if members.is_empty() {
        return take(
            None,
            Err(Cause::OtherFormat("an archive without XML files".to_owned()).into()),
        );
    }
    for (name, index) in members {
        let content = match archive.by_index(index) {
            _ if names::is_archive(&name) => {
                Err(Cause::OtherFormat("an archive inside an archive".to_owned()).into())
            }
            Ok(member) => {
                let length = member.size();
                read_one(reader, BufReader::new(member), length, max_bytes)
            }
            Err(error) => Err(unpacking_failed(&error)),
        };
        take(Some(&name), content)?;
    }
    ControlFlow::Continue(())
}

fn unpacking_failed(error: &ZipError) -> Refusal {
    Cause::Unreadable(format!("the archive is damaged, unfinished or of an unusual kind ({error})"))
        .into()
}

/// Browsers and CI services pack and unpack files without renaming them, so the content decides.
fn read_one<H: Hasher>(
    reader: &mut Reader,
    mut bytes: impl BufRead,
    length: u64,
    max_bytes: u64,
) -> Result<(Report, H), Refusal> {
    let is_packed = bytes.fill_buf().map_err(Cause::from)?.starts_with(&[0x1f, 0x8b]);
    let mut hasher = H::default();
    let report = if is_packed {
        reader.read(Hashed(MultiGzDecoder::new(bytes), &mut hasher), max_bytes)
    } else if length > max_bytes {
        // It is refused at once, unless it is a large file of another format.
        let glance = report::read(bytes.take(GLANCE_BYTES), GLANCE_BYTES).err();
        let is_junit = glance.as_ref().is_none_or(|refusal| refusal.is_junit);
        let too_large = Refusal { is_junit, ..Cause::TooLarge(max_bytes).into() };
        Err(glance.filter(|refusal| refusal.cause.is_other_format()).unwrap_or(too_large))
    } else {
        reader.read(Hashed(bytes, &mut hasher), max_bytes)
    };
    Ok((report?, hasher))
}

struct Hashed<'h, R, H>(R, &'h mut H);

impl<R: Read, H: Hasher> Read for Hashed<'_, R, H> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(into)?;
        self.1.feed(&into[..length]);
        Ok(length)
    }
}
