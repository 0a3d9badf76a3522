//! `demo` writes an evidence packet and a small project, from the sample that is built into the
//! binary.

use sha2::{Digest, Sha256};

use super::Error;
use super::output::Output;
use super::packet_options::PacketOptions;
use crate::model::safe;
use crate::model::words::hex;
use crate::packet::Input;
use crate::runners;

macro_rules! sample {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../fixtures/sample/", $path)))),*]
    };
}

const SAMPLE: &[(&str, &str)] = sample![
    "flakesight.toml",
    "quarantine.json",
    "reports/run-1.xml",
    "reports/run-2.xml",
    "reports/run-3.xml",
    "reports/run-4.xml",
    "shop.py",
    "tests/test_checkout.py",
];

pub fn run(packet: &PacketOptions) -> Result<Output, Error> {
    let mut inputs = Vec::new();
    for (name, text) in
        SAMPLE.iter().filter_map(|(path, text)| Some((path.strip_prefix("reports/")?, text)))
    {
        let report = runners::read(text.as_bytes(), u64::MAX)
            .map_err(|refusal| Error(format!("{name}: {refusal}")))?;
        inputs.push(Input {
            file_name: name.to_owned(),
            sha256: hex(&Sha256::digest(text)),
            report,
        });
    }
    let folder = packet.output_dir.join("demo-workspace");
    let files = SAMPLE.iter().map(|&(path, text)| (folder.join(path), text)).collect();
    let folder = safe::line(&folder.display().to_string());
    let advice = format!("Open {folder} in your editor, or run `flakesight check` in it.\n");
    packet.write(&inputs, files, &advice)
}
