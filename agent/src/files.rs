//! Reads and writes the user's files, and finds the agent's own.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use tlpha_core::auth::{MAX_MODEL_BYTES, Model};

/// A file that appears at its path whole or not at all.
pub struct Output {
    path: PathBuf,
    #[cfg_attr(not(unix), expect(dead_code, reason = "a profile folder is private on Windows"))]
    mode: u32,
}

impl Output {
    /// Call this before long work, so that a bad path fails at once.
    pub fn create(path: &Path) -> Result<Self> {
        Self::with_mode(path, 0o666)
    }

    /// Only its owner can read it.
    pub fn create_private(path: &Path) -> Result<Self> {
        Self::with_mode(path, 0o600)
    }

    fn with_mode(path: &Path, mode: u32) -> Result<Self> {
        let output = Self { path: path.into(), mode };
        // It is removed again at once, so that work which is interrupted leaves nothing behind.
        output.draft()?;
        Ok(output)
    }

    fn draft(&self) -> Result<NamedTempFile> {
        let path = &self.path;
        // Renaming over a folder fails late, and over a device or a pipe would replace it.
        ensure!(!path.exists() || path.is_file(), "cannot write {}: it is not a regular file", path.display());
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            // Nobody gains access by a file being replaced.
            builder.permissions(PermissionsExt::from_mode(self.mode & path.metadata().map_or(!0, |old| old.mode())));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        builder.tempfile_in(folder).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn write_with(self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let (draft, path) = (self.draft()?, self.path);
        let finish = || -> Result<()> {
            let mut writer = BufWriter::new(draft.as_file());
            write(&mut writer)?;
            writer.into_inner().map_err(|error| error.into_error())?.sync_all()?;
            draft.persist(&path).map_err(|error| error.error)?;
            Ok(())
        };
        finish().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn write(self, bytes: &[u8]) -> Result<()> {
        self.write_with(|writer| Ok(writer.write_all(bytes)?))
    }
}

/// For what is written bit by bit and cannot be made again.
pub fn create_new(path: &Path) -> Result<File> {
    ensure!(!path.exists(), "{} exists, and a recording replaces no file; choose another name", path.display());
    File::create_new(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Keeps other processes from changing the file at `path` until the result is dropped.
pub fn lock(path: &Path) -> Result<File> {
    let path = path.with_extension("lock");
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let locked = options.create(true).append(true).read(true).open(&path).and_then(|file| file.lock().map(|()| file));
    locked.with_context(|| format!("cannot lock {}", path.display()))
}

/// Fails if writing `output` would destroy one of `inputs`.
pub fn check_not_an_input(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.iter().any(|input| {
        let dataset = input.with_extension("sigmf-data");
        [input, &dataset].iter().any(|part| part.canonicalize().is_ok_and(|part| part == target))
    });
    ensure!(!is_input, "{} is one of the inputs; write to another file", output.display());
    Ok(())
}

pub fn read_model_file(path: &Path) -> Result<Vec<u8>> {
    ensure!(fs::metadata(path)?.len() <= MAX_MODEL_BYTES, "it is over the limit of {MAX_MODEL_BYTES} bytes");
    Ok(fs::read(path)?)
}

pub fn read_model(path: &Path) -> Result<Model> {
    let model = read_model_file(path).and_then(|bytes| Ok(Model::from_bytes(&bytes)?));
    model.with_context(|| format!("cannot read the model {}", path.display()))
}

/// The folder of the token, the keys and the counters: `TLPHA_HOME`, or else the user's data folder.
pub fn home() -> Result<PathBuf> {
    let usual = || Some(dirs::data_local_dir()?.join("tlpha"));
    let home = std::env::var_os("TLPHA_HOME").map(PathBuf::from).or_else(usual);
    let home = home.context("this user has no home folder; set TLPHA_HOME")?;
    fs::create_dir_all(&home).with_context(|| format!("cannot create {}", home.display()))?;
    Ok(home)
}

/// Reads a secret, unless others could have.
pub fn read_private(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    #[cfg(unix)]
    {
        let mode = std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).with_context(cannot_read)?);
        ensure!(mode & 0o077 == 0, "other users have access to {}; run chmod 600 on it", path.display());
    }
    fs::read_to_string(path).with_context(cannot_read)
}
