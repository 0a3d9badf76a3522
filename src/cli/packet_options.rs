//! Writes an evidence packet, for `analyze` and `demo`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::Error;
use super::output::{Format, Output};
use crate::disk;
use crate::evidence::Classification;
use crate::model::safe;
use crate::model::words::count;
use crate::packet::{Input, Packet};

#[derive(Args)]
pub struct PacketOptions {
    /// The folder in which to write flakepacket.md and flakepacket.json. It is created if it is
    /// missing
    #[arg(long, default_value = "evidence", value_name = "DIR")]
    pub output_dir: PathBuf,
    /// How to print the summary of what was written
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WrittenJson {
    schema_version: &'static str,
    files: Vec<String>,
    summary: BTreeMap<Classification, usize>,
}

impl PacketOptions {
    /// Writes the packet and `other_files`. If one cannot be written, none is. `advice` is added at
    /// the end of the text output.
    pub fn write(
        &self,
        inputs: &[Input],
        other_files: Vec<(PathBuf, &str)>,
        advice: &str,
    ) -> Result<Output, Error> {
        let packet = Packet::new(inputs);
        let (markdown, json) = (packet.to_markdown(), packet.to_json());
        let mut files = vec![
            (self.output_dir.join("flakepacket.md"), &*markdown),
            (self.output_dir.join("flakepacket.json"), &*json),
        ];
        files.extend(other_files);
        disk::write_all_or_none(&files)
            .map_err(|error| Error(format!("cannot write {error}; check --output-dir")))?;

        let files: Vec<String> = files.iter().map(|(path, _)| path.display().to_string()).collect();
        let summary = packet.summary();
        if self.format == Format::Json {
            return Ok(Output::json(&WrittenJson { schema_version: "1", files, summary }));
        }
        let (tests, reports) =
            (count(summary.values().sum(), "test"), count(inputs.len(), "report"));
        let rows: String = summary
            .iter()
            .map(|(class, number)| format!("{number:>7}  {}\n", class.as_str()))
            .collect();
        let (markdown, json) = (safe::line(&files[0]), safe::line(&files[1]));
        Ok(Output::text(format!(
            "{tests} in {reports}:\n{rows}Wrote {markdown} and {json}.\n{advice}"
        )))
    }
}
