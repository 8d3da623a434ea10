//! Refuses to write to a network file system, whose locks and caches do not keep a shared database consistent.

use std::path::Path;

use super::filesystem;
use crate::types::{Error, Result};

/// `directory` need not exist yet. A file system that cannot be identified counts as local.
pub(super) fn require_local(directory: &Path) -> Result<()> {
    let resolved = filesystem::resolve_symlinks(directory)?;
    match resolved.ancestors().find(|path| path.exists()).and_then(get_network_type) {
        Some(file_system) => Err(Error::NetworkFileSystem { directory: directory.to_owned(), file_system }),
        None => Ok(()),
    }
}

#[cfg(target_os = "linux")]
fn get_network_type(path: &Path) -> Option<&'static str> {
    classify_magic(rustix::fs::statfs(path).ok()?.f_type as u32)
}

/// The numbers are those of `statfs(2)`. FUSE and 9P are accepted: containers and virtual machines
/// use them for local disks.
#[cfg(target_os = "linux")]
fn classify_magic(magic: u32) -> Option<&'static str> {
    match magic {
        0x6969 => Some("NFS"),
        0x517b | 0xff53_4d42 | 0xfe53_4d42 => Some("SMB"),
        0x5346_414f | 0x6b41_4653 => Some("AFS"),
        0x00c3_6400 => Some("Ceph"),
        0x7375_7245 => Some("Coda"),
        0x0bd0_0bd0 => Some("Lustre"),
        _ => None,
    }
}

#[cfg(target_os = "macos")]
fn get_network_type(path: &Path) -> Option<&'static str> {
    const MNT_LOCAL: u32 = 0x1000;
    (rustix::fs::statfs(path).ok()?.f_flags & MNT_LOCAL == 0).then_some("remote mount")
}

/// On Windows, the canonical path of a mapped network drive is a UNC path.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn get_network_type(path: &Path) -> Option<&'static str> {
    path.to_str()?.starts_with(r"\\?\UNC\").then_some("SMB")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn network_file_systems_are_distinguished_from_local_ones() {
        assert_eq!(classify_magic(rustix::fs::NFS_SUPER_MAGIC as u32), Some("NFS"));
        assert_eq!(classify_magic(u32::from_be_bytes(*b"\xfeSMB")), Some("SMB"));
        let [ext4, tmpfs, overlay] = [0xef53, 0x0102_1994, 0x794c_7630];
        assert_eq!([ext4, tmpfs, overlay].map(classify_magic), [None; 3]);
        require_local(&tempfile::tempdir().unwrap().path().join("missing/vault")).unwrap();
    }
}
