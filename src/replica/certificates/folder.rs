//! Standalone: doorward's own certificates, in a folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::serving::ServingCertificate;
use crate::blocking::run_blocking;
use crate::files::{self, FileError, SMALL_FILE_BYTES};
use crate::pki::{Circumstances, Damage, FILE_NAMES, Files, Lifetimes, State, advance};
use crate::replica::ReplicaError;

/// All files in one, while they are being written. A crash in between is finished at the next start.
const JOURNAL: &str = ".pending.json";
const LONGEST_REST: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub lifetimes: Lifetimes,
    pub serving: ServingCertificate,
}

impl Folder {
    /// Serves what is there, or makes it. The task that it returns renews it.
    pub fn open(self) -> Result<impl Future<Output = ()>, ReplicaError> {
        let (mut state, mut rest) = self.advance(None)?;
        Ok(async move {
            let mut last_error = None;
            loop {
                tokio::time::sleep(rest.min(LONGEST_REST)).await;
                let (folder, remembered) = (self.clone(), state.clone());
                let advanced = run_blocking(move || folder.advance(Some(remembered))).await;
                let error = advanced.as_ref().err().map(ToString::to_string);
                if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                    tracing::error!("{error}");
                }
                last_error = error;
                (state, rest) = advanced.unwrap_or((state, RETRY));
            }
        })
    }

    /// Returns the state, and how long it is until its next step.
    fn advance(&self, remembered: Option<State>) -> Result<(State, Duration), ReplicaError> {
        fs::create_dir_all(&self.path).map_err(FileError::on("create", &self.path))?;
        // Two servers may share a folder.
        let folder = File::open(&self.path).and_then(|folder| folder.lock().map(|()| folder));
        let folder = folder.map_err(FileError::on("lock", &self.path))?;

        let stored = self.load(&folder)?;
        let names = ["localhost", "127.0.0.1", "::1"].map(str::to_owned);
        let now = Timestamp::now();
        let at = Circumstances {
            now,
            lifetimes: self.lifetimes,
            names: &names,
            published: None,
            unwanted: None,
        };
        let advanced = advance(stored.clone().or(remembered), &at)?;
        if stored.as_ref() != Some(&advanced.state) {
            let files = advanced.state.to_files().into_iter();
            let texts: BTreeMap<_, _> = files
                .map(|(name, bytes)| (name, String::from_utf8_lossy(&bytes).into_owned()))
                .collect();
            self.replace(JOURNAL, serde_json::json!(texts).to_string().as_bytes())?;
            self.finish_writing(&folder)?;
            advanced
                .steps
                .iter()
                .for_each(|step| tracing::info!("{step}"));
        }
        self.serving
            .own(&advanced.state, &self.path.display().to_string());
        Ok((
            advanced.state,
            advanced
                .next_due
                .duration_since(now)
                .try_into()
                .unwrap_or_default(),
        ))
    }

    /// A damaged file is never overwritten: it may be somebody's only copy.
    fn load(&self, folder: &File) -> Result<Option<State>, ReplicaError> {
        self.finish_writing(folder)?;
        let mut found = Files::new();
        for name in FILE_NAMES {
            found.extend(self.read(name)?.map(|bytes| (name.to_owned(), bytes)));
        }
        if !found
            .keys()
            .any(|name| name.ends_with(".crt") || name.ends_with(".key"))
        {
            return Ok(None);
        }
        match State::from_files(&found) {
            Ok((state, None | Some(Damage::Missing(_)))) => Ok(Some(state)),
            Ok((_, Some(damage))) | Err(damage) => Err(ReplicaError::Folder {
                folder: self.path.clone(),
                damage,
            }),
        }
    }

    fn finish_writing(&self, folder: &File) -> Result<(), FileError> {
        let Some(journal) = self.read(JOURNAL)? else {
            return Ok(());
        };
        let texts =
            serde_json::from_slice::<BTreeMap<String, String>>(&journal).map_err(io::Error::from);
        let texts = texts.map_err(FileError::on("read", &self.path.join(JOURNAL)))?;
        for name in FILE_NAMES {
            match texts.get(name) {
                Some(text) => self.replace(name, text.as_bytes())?,
                None => remove(&self.path.join(name))?,
            }
        }
        folder
            .sync_all()
            .map_err(FileError::on("write", &self.path))?;
        remove(&self.path.join(JOURNAL))
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, FileError> {
        match files::read(&self.path.join(name), SMALL_FILE_BYTES) {
            Err(error) if error.is_not_found() => Ok(None),
            read => read.map(Some),
        }
    }

    /// Atomically. A temporary file starts at mode 0600, and only certificates are opened up.
    fn replace(&self, name: &str, contents: &[u8]) -> Result<(), FileError> {
        let path = self.path.join(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(contents)?;
            #[cfg(unix)]
            if name.ends_with(".crt") {
                file.as_file()
                    .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
            }
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(io::Error::from)
        };
        write().map_err(FileError::on("write", &path))
    }
}

fn remove(path: &Path) -> Result<(), FileError> {
    match fs::remove_file(path).map_err(FileError::on("remove", path)) {
        Err(error) if error.is_not_found() => Ok(()),
        removed => removed,
    }
}
