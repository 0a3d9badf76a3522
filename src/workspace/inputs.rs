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

/// What a workspace's own files and the user say, without a look at its reports.
#[derive(Default, PartialEq)]
pub struct Inputs {
    pub settings: Settings,
    pub settings_problems: Vec<Problem>,
    /// Empty if there is no file, and none if that cannot be read.
    pub settings_text: Option<Arc<str>>,
    /// The first that has a register counts.
    pub(super) registers: Vec<RegisterCandidate>,
}

pub struct RegisterCandidate {
    pub path: FilePath,
    /// Whether its name alone makes it the register. Many a `register.json` is something else.
    is_certain: bool,
    register: Option<Arc<Register>>,
}

impl Inputs {
    /// `user_settings` are from flags or the editor, and win. A register that is as it was in `earlier`
    /// is not parsed again.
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

    /// The register and its path, or else the place for one.
    pub fn register(&self) -> (FilePath, Option<Arc<Register>>) {
        self.register_with(|_| None)
    }

    /// What `open` gives for a candidate wins over the disk.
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

    /// Whether a fault in the settings may have kept them from naming another register.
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
            Err(Unread::Missing(_)) if settings.register.is_none() => None,
            Err(unread) => is_certain.then(|| Arc::new(unread.into())),
        };
        candidate
    };
    match &settings.register {
        Some(name) => vec![read(name, true)],
        None => vec![read(REGISTER_FILES[0], true), read(REGISTER_FILES[1], false)],
    }
}

/// The register at a `path` that must lie in the workspace.
pub fn read_register_at(root: &Root, path: &Path) -> (FilePath, Register) {
    let (name, bytes) = read_bytes(root, &root.path().join(path), true);
    (name, bytes.map_or_else(Register::from, |bytes| Register::from_bytes(&bytes)))
}

enum Unread {
    Missing(io::Error),
    Failed(io::Error),
    OutsideRoot,
}

/// With the file's name: that of its real path, where that may be read.
fn read_bytes(root: &Root, path: &Path, is_confined: bool) -> (FilePath, Result<Vec<u8>, Unread>) {
    if is_confined && !root.holds(path) {
        return (root.name_of(path), Err(Unread::OutsideRoot));
    }
    let real = disk::real_path(path);
    let bytes =
        disk::read_up_to(&real, register::MAX_BYTES as u64).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Unread::Missing(error),
            _ => Unread::Failed(error),
        });
    (root.name_of(&real), bytes)
}

impl From<Unread> for Register {
    fn from(unread: Unread) -> Self {
        let message = |error| format!("the register cannot be read: {error}");
        match unread {
            Unread::Missing(error) => Self::missing(message(error)),
            Unread::Failed(error) => Self::refused(Code::InputUnreadable, message(error)),
            Unread::OutsideRoot => Self::refused(
                Code::InputOutsideRoot,
                "the register lies outside the workspace, or is a link out of it; keep the file itself here".to_owned(),
            ),
        }
    }
}
