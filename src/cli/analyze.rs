//! `analyze` writes an evidence packet from the given reports. It does not use the history or the
//! register.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::Args;
use sha2::{Digest, Sha256};

use super::Error;
use super::output::{Output, print_status};
use super::packet_options::PacketOptions;
use super::workspace::no_report_in;
use crate::disk::{self, Hasher, Root, split_glob};
use crate::model::safe;
use crate::model::words::{count, hex};
use crate::packet::Input;
use crate::report::{Cause, Refusal, Report};
use crate::runners::Reader;

pub const EXIT_CODES: &str = "\
Exit codes: 0 if the packet was written, whatever the tests did, and 2 if a report could not be read or a limit was exceeded. Nothing is written then.";

#[derive(Args)]
pub struct AnalyzeOptions {
    /// Two or more JUnit XML reports (.xml or .xml.gz). A folder, a glob or a .zip stands for all
    /// the reports in it
    #[arg(required = true, value_name = "REPORT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    packet: PacketOptions,
    /// Exit 2 if there are more than N reports
    #[arg(long, default_value_t = 50, value_name = "N")]
    max_reports: usize,
    /// Exit 2 if a report is larger than N bytes after unpacking
    #[arg(long, default_value_t = 20 * 1024 * 1024, value_name = "N")]
    max_report_bytes: u64,
    /// Exit 2 if the reports have more than N test attempts in all
    #[arg(long, default_value_t = 200_000, value_name = "N")]
    max_observations: usize,
}

pub fn run(options: &AnalyzeOptions) -> Result<Output, Error> {
    let mut collector =
        ReportCollector { options, reader: Reader::default(), inputs: Vec::new(), observations: 0 };
    for path in &options.inputs {
        collector.argument(path)?;
    }
    if collector.inputs.len() < 2 {
        let advice = "a packet compares two or more, so add the report of another run or attempt";
        return Err(Error(format!(
            "{}: this is only one report; {advice}",
            options.inputs[0].display()
        )));
    }
    options.packet.write(&collector.inputs, Vec::new(), "")
}

/// Collects the reports for a packet, and stops at the first one that cannot be read or exceeds a
/// limit.
struct ReportCollector<'a> {
    options: &'a AnalyzeOptions,
    reader: Reader,
    inputs: Vec<Input>,
    observations: usize,
}

impl ReportCollector<'_> {
    fn argument(&mut self, path: &Path) -> Result<(), Error> {
        let before = self.inputs.len();
        // Windows shells do not expand globs, so we have to.
        let glob = path.to_str().filter(|text| split_glob(text).1.is_some() && !path.exists());
        let several = match glob.zip(Root::open(Path::new(".")).ok()) {
            Some((glob, here)) => Some(disk::reports_at(&here, glob)),
            None => path.is_dir().then(|| disk::reports_in(path)),
        };
        if let Some(several) = several {
            for found in several.into_iter().filter(|found| found.is_expected) {
                found.stamp.map_err(|cause| Error(format!("{}: {cause}", found.path.display())))?;
                self.file(&found.path, true)?;
            }
        } else {
            self.file(path, false)?;
        }
        if self.inputs.len() == before {
            return Err(Error(no_report_in(path.display())));
        }
        Ok(())
    }

    /// Reads a report or an archive. A file in another format is an error if the user named it. If
    /// it was only found in a folder or an archive, it is skipped with a note.
    fn file(&mut self, path: &Path, is_in_folder: bool) -> Result<(), Error> {
        let mut reader = std::mem::take(&mut self.reader);
        let flow = disk::read_reports(
            &mut reader,
            path,
            self.options.max_report_bytes,
            |member, content| {
                let place = member.map_or_else(
                    || path.display().to_string(),
                    |member| format!("{}!/{member}", path.display()),
                );
                let name = Path::new(member.unwrap_or_default())
                    .file_name()
                    .or(path.file_name())
                    .unwrap_or_default();
                // A packet is made of JUnit XML alone.
                let content =
                    content.and_then(|(report, hash): (Report, _)| match report.other_format {
                        Some(format) => Err(Cause::OtherFormat(format.to_owned()).into()),
                        None => Ok((report, hash)),
                    });
                let taken = match content {
                    Ok((report, hash)) => {
                        self.report(name.to_string_lossy().into_owned(), report, hash)
                    }
                    Err(refusal)
                        if refusal.cause.is_other_format()
                            && (is_in_folder || member.is_some()) =>
                    {
                        print_status(
                            "note",
                            &safe::line(&format!("passed over {place}: {refusal}")),
                        );
                        Ok(())
                    }
                    Err(refusal @ Refusal { cause: Cause::TooLarge(_), .. }) => {
                        Err(format!("{refusal}; raise it with --max-report-bytes"))
                    }
                    Err(refusal) => Err(refusal.to_string()),
                };
                match taken {
                    Ok(()) => ControlFlow::Continue(()),
                    Err(why) => ControlFlow::Break(Error(safe::line(&format!("{place}: {why}")))),
                }
            },
        );
        self.reader = reader;
        flow.break_value().map_or(Ok(()), Err)
    }

    fn report(&mut self, file_name: String, report: Report, hash: Sha256) -> Result<(), String> {
        let AnalyzeOptions { max_reports, max_observations, .. } = *self.options;
        if self.inputs.len() == max_reports {
            return Err(format!(
                "this is more than the limit of {}; raise it with --max-reports",
                count(max_reports, "report")
            ));
        }
        self.observations += report
            .executions
            .iter()
            .map(|execution| execution.attempts.iter().count())
            .sum::<usize>();
        if self.observations > max_observations {
            let limit = count(max_observations, "observation");
            return Err(format!(
                "with this report there are more than the limit of {limit}; raise it with --max-observations"
            ));
        }
        self.inputs.push(Input { file_name, sha256: hex(&hash.finalize()), report });
        Ok(())
    }
}

impl Hasher for Sha256 {
    fn feed(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }
}
