//! Reads the files that people write: the settings and the register.

use std::io;
use std::sync::Arc;

use crate::disk::{self, Root};
use crate::model::{
    Code, FilePath, Origin, Problem, REGISTER_FILES, Range, SETTINGS_FILE, Settings,
    apply_settings_file,
};
use crate::register::{self, Register};

const MAX_SETTINGS_BYTES: u64 = 1024 * 1024;

#[derive(Clone)]
pub struct RegisterCandidate {
    pub path: FilePath,
    /// Whether its name alone makes it the register. Many a `register.json` is something else.
    is_certain: bool,
    pub register: Option<Arc<Register>>,
}

impl RegisterCandidate {
    pub fn fits(&self, content: &[u8]) -> bool {
        self.is_certain || memchr::memmem::find(content, b"\"quarantines\"").is_some()
    }
}

pub fn read_settings(root: &Root) -> (Settings, Vec<Problem>) {
    let (mut settings, path) = (Settings::default(), root.join(SETTINGS_FILE));
    let why = match root.holds(&path).then(|| disk::read_up_to(&path, MAX_SETTINGS_BYTES)) {
        Some(Ok(bytes)) if bytes.len() as u64 <= MAX_SETTINGS_BYTES => {
            let problems = apply_settings_file(&mut settings, &disk::decode_text(&bytes));
            return (settings, problems);
        }
        Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => {
            return (settings, Vec::new());
        }
        Some(Ok(_)) => format!("it is larger than the limit of {MAX_SETTINGS_BYTES} bytes"),
        Some(Err(error)) => error.to_string(),
        None => "it is a link out of the workspace".to_owned(),
    };
    let message = format!("the settings cannot be read: {why}");
    (settings, vec![Problem { range: Range::default(), code: Code::BadSetting, message }])
}

pub fn read_registers(root: &Root, settings: &Settings) -> Vec<RegisterCandidate> {
    let read = |name: &str, is_certain: bool, is_required: bool| {
        let path = root.join(name);
        let real = disk::real_path(&path);
        let is_allowed =
            root.holds(&path) || (is_required && settings.register_origin == Origin::User);
        let path = root.name_of(if is_allowed { &real } else { &path });
        let mut candidate = RegisterCandidate { path, is_certain, register: None };
        let register = match is_allowed.then(|| disk::read_up_to(&real, register::MAX_BYTES as u64))
        {
            Some(Ok(bytes)) => candidate.fits(&bytes).then(|| Register::from_bytes(&bytes)),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound && !is_required => None,
            _ if !is_certain => None,
            Some(Err(error)) => Some(Register::refused(
                Code::InputUnreadable,
                format!("the register cannot be read: {error}"),
            )),
            None => {
                let message =
                    "the register is a link out of the workspace; keep the file itself here";
                Some(Register::refused(Code::InputOutsideRoot, message.to_owned()))
            }
        };
        candidate.register = register.map(Arc::new);
        candidate
    };
    match &settings.register {
        Some(name) => vec![read(name, true, true)],
        None => vec![read(REGISTER_FILES[0], true, false), read(REGISTER_FILES[1], false, false)],
    }
}
