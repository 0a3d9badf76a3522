//! The store's folder, `.flakesight`. This module checks that its files are safe to open, and
//! whether several machines share it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// An empty file whose presence says that other machines may use the folder too.
const SHARED_FILE: &str = "shared";

/// The path of `name` in `folder`, unless either is a link or a special file. A link could lead out
/// of the workspace, and opening a named pipe would wait for ever.
pub fn plain_file(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let path = folder.join(name);
    let is_other = |path: &Path, is_plain: fn(&fs::Metadata) -> bool| {
        path.symlink_metadata().is_ok_and(|found| !is_plain(&found))
    };
    if is_other(folder, fs::Metadata::is_dir) || is_other(&path, fs::Metadata::is_file) {
        return Err(io::Error::other(format!("{name} or its folder is a link or a special file")));
    }
    Ok(path)
}

/// Whether other machines may use the folder too. If the folder is on a network drive, this creates
/// the file `shared` in it. The machine that serves the drive sees a local folder, and learns from
/// that file that it is shared.
pub fn check_if_shared(folder: &Path) -> io::Result<bool> {
    let flag = plain_file(folder, SHARED_FILE)?;
    if !flag.exists() && is_on_network_drive(folder) {
        File::create(&flag)?;
    }
    Ok(flag.exists())
}

#[cfg(target_os = "linux")]
fn is_on_network_drive(folder: &Path) -> bool {
    // The numbers by which the kernel tells its file systems apart.
    const NETWORK_TYPES: [u32; 12] = [
        0x0000_6969, // NFS
        0x0000_517b, // SMB
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB 2
        0x6573_5546, // FUSE, which includes sshfs, GlusterFS and virtiofs
        0x0102_1997, // 9P, with which WSL mounts Windows drives
        0x786f_4256, // VirtualBox's shared folders
        0x00c3_6400, // Ceph
        0x5346_414f, // OpenAFS
        0x6b41_4653, // The kernel's own AFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
    ];
    rustix::fs::statfs(folder).is_ok_and(|drive| NETWORK_TYPES.contains(&(drive.f_type as u32)))
}

#[cfg(target_os = "macos")]
fn is_on_network_drive(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|drive| drive.f_flags & MNT_LOCAL == 0)
}

/// Windows resolves a mapped drive letter to the path of its share.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn is_on_network_drive(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|path| path.to_string_lossy().starts_with(r"\\?\UNC\"))
}
