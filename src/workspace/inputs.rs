//! Reads the files that people write: the settings and the register.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::disk::{self, Root};
use crate::model::{
    Code, FilePath, Problem, REGISTER_FILES, Range, SETTINGS_FILE, SetBy, Settings,
    apply_settings_file, pattern,
};
use crate::register::{self, Register};

pub const MAX_SETTINGS_BYTES: u64 = 1024 * 1024;

/// A workspace's settings and register, which can be read without looking at any report.
#[derive(Default, PartialEq)]
pub struct Inputs {
    pub settings: Settings,
    pub settings_problems: Vec<Problem>,
    /// The text of the settings file. It is empty if there is no file, and `None` if the file
    /// cannot be read.
    pub settings_text: Option<Arc<str>>,
    /// The files that may be the register. The first that holds one is used.
    pub(super) registers: Vec<RegisterCandidate>,
}

pub struct RegisterCandidate {
    pub path: FilePath,
    /// Whether its name alone makes it the register. A `register.json` is often something else, so
    /// its content must show that it is one.
    is_certain: bool,
    register: Option<Arc<Register>>,
}

impl Inputs {
    /// Reads the settings and the register. `user_settings` come from flags or the editor, and
    /// override the file. A register whose text is the same as in `earlier` is not parsed again.
    pub fn read(root: &Root, user_settings: &Map<String, Value>, earlier: &Self) -> Self {
        let (text, mut settings) = (read_settings(root), Settings::default());
        let settings_problems = match &text {
            Ok(text) => apply_settings_file(&mut settings, text),
            Err(why) => {
                let message = format!("the settings cannot be read: {why}");
                vec![Problem { range: Range::default(), code: Code::BadSetting, message }]
            }
        };
        settings.apply(user_settings, SetBy::User);
        let registers = read_registers(root, &settings, &earlier.registers);
        Self { settings, settings_problems, settings_text: text.ok(), registers }
    }

    /// Returns the register and its path. If there is none, the path is where it would be created.
    pub fn register(&self) -> (FilePath, Option<Arc<Register>>) {
        self.register_with(|_| None)
    }

    /// Like [`Self::register`], but `open` can supply a candidate's unsaved content, which wins
    /// over the disk.
    pub(super) fn register_with(
        &self,
        open: impl Fn(&RegisterCandidate) -> Option<Arc<Register>>,
    ) -> (FilePath, Option<Arc<Register>>) {
        let read = |one: &RegisterCandidate| (one.path.clone(), open(one).or(one.register.clone()));
        let usual =
            self.registers.first().map_or(REGISTER_FILES[0].into(), |first| first.path.clone());
        self.registers
            .iter()
            .map(read)
            .find(|(_, register)| register.is_some())
            .unwrap_or((usual, None))
    }

    /// Whether the settings file may name another register, but has an error that kept us from
    /// reading that.
    pub fn is_register_in_doubt(&self) -> bool {
        pattern!(REGISTER = r#"(?m)^\s*["']?register\b"#);
        self.settings.register.is_none()
            && !self.settings_problems.is_empty()
            && self.settings_text.as_ref().is_none_or(|text| REGISTER.is_match(text))
    }
}

impl PartialEq for RegisterCandidate {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|one| {
            (&one.path, one.is_certain, one.register.as_ref().map(|it| (it.text(), &it.problems)))
        });
        own == others
    }
}

impl RegisterCandidate {
    pub fn fits(&self, content: &[u8]) -> bool {
        self.is_certain || memchr::memmem::find(content, b"\"quarantines\"").is_some()
    }
}

/// The settings file's text, which is empty if there is none, or why it cannot be read.
fn read_settings(root: &Root) -> Result<Arc<str>, String> {
    let path = root.join(SETTINGS_FILE);
    match root.holds(&path).then(|| disk::read_up_to(&path, MAX_SETTINGS_BYTES)) {
        Some(Ok(bytes)) if bytes.len() as u64 <= MAX_SETTINGS_BYTES => {
            Ok(disk::decode_text(&bytes).into())
        }
        Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => Ok(Arc::default()),
        Some(Ok(_)) => Err(format!("it is larger than the limit of {MAX_SETTINGS_BYTES} bytes")),
        Some(Err(error)) => Err(error.to_string()),
        None => Err("it is a link out of the workspace".to_owned()),
    }
}

fn read_registers(
    root: &Root,
    settings: &Settings,
    earlier: &[RegisterCandidate],
) -> Vec<RegisterCandidate> {
    let is_confined = settings.register.is_none() || settings.register_set_by == SetBy::Workspace;
    let read = |name: &str, is_certain: bool| {
        let (path, bytes) = read_bytes(root, &root.join(name), is_confined);
        let mut candidate = RegisterCandidate { path, is_certain, register: None };
        let parse = |bytes: &[u8]| {
            let mut known = earlier.iter().filter_map(|one| one.register.clone());
            let same = known.find(|one| one.text().map(str::as_bytes) == Some(bytes));
            same.unwrap_or_else(|| Arc::new(Register::from_bytes(bytes)))
        };
        candidate.register = match bytes {
            Ok(bytes) => candidate.fits(&bytes).then(|| parse(&bytes)),
            Err(RegisterReadError::Missing(_)) if settings.register.is_none() => None,
            Err(unread) => is_certain.then(|| Arc::new(unread.into())),
        };
        candidate
    };
    match &settings.register {
        Some(name) => vec![read(name, true)],
        None => vec![read(REGISTER_FILES[0], true), read(REGISTER_FILES[1], false)],
    }
}

/// Reads the register at `path`, which must lie in the workspace.
pub fn read_register_at(root: &Root, path: &Path) -> (FilePath, Register) {
    let (name, bytes) = read_bytes(root, &root.path().join(path), true);
    (name, bytes.map_or_else(Register::from, |bytes| Register::from_bytes(&bytes)))
}

enum RegisterReadError {
    Missing(io::Error),
    Failed(io::Error),
    OutsideRoot,
}

/// Reads a register file, and also returns the name of its real path. If `is_confined`, a file
/// outside the root is refused, and is named as it was given.
fn read_bytes(
    root: &Root,
    path: &Path,
    is_confined: bool,
) -> (FilePath, Result<Vec<u8>, RegisterReadError>) {
    if is_confined && !root.holds(path) {
        return (root.name_of(path), Err(RegisterReadError::OutsideRoot));
    }
    let real = disk::real_path(path);
    let bytes =
        disk::read_up_to(&real, register::MAX_BYTES as u64).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => RegisterReadError::Missing(error),
            _ => RegisterReadError::Failed(error),
        });
    (root.name_of(&real), bytes)
}

impl From<RegisterReadError> for Register {
    fn from(unread: RegisterReadError) -> Self {
        let message = |error| format!("the register cannot be read: {error}");
        match unread {
            RegisterReadError::Missing(error) => Self::missing(message(error)),
            RegisterReadError::Failed(error) => Self::refused(Code::InputUnreadable, message(error)),
            RegisterReadError::OutsideRoot => Self::refused(
                Code::InputOutsideRoot,
                "the register lies outside the workspace, or is a link out of it; keep the file itself here".to_owned(),
            ),
        }
    }
}
