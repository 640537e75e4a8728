//! `--external-certs`: serves what another tool puts in a folder.

use std::path::Path;
use std::time::Duration;

use super::serving::ServingCertificate;
use crate::pki::{CA_CERT, TLS_CERT, TLS_KEY};
use crate::replica::ReplicaError;
use crate::replica::poll::{Contents, Poll};

/// A pair that is still bad after this was not merely being written.
const FIRST_WRITE: Duration = Duration::from_secs(2);

/// Files that are missing or empty are awaited. The task that it returns reloads them.
pub async fn open(
    folder: &Path,
    serving: ServingCertificate,
    poll_period: Duration,
) -> Result<impl Future<Output = ()> + use<>, ReplicaError> {
    let paths = [TLS_CERT, TLS_KEY, CA_CERT].map(|name| folder.join(name));
    let contents = Poll::read(&paths);
    let mut poll = Poll::new(
        paths,
        contents.each_ref().map(|read| read.as_ref().ok().cloned()),
        poll_period,
    );
    let is_absent = contents[..2].iter().any(|read| {
        read.as_ref()
            .map_or_else(|error| error.is_not_found(), Vec::is_empty)
    });
    let folder = folder.display().to_string();
    if is_absent {
        tracing::warn!("waiting for {TLS_CERT} and {TLS_KEY} to appear in {folder}");
    } else if let Err(error) = serve(contents, &serving, &folder) {
        let rewritten = tokio::time::timeout(FIRST_WRITE, poll.changed()).await;
        serve(rewritten.map_err(|_| error)?, &serving, &folder)?;
    }
    Ok(async move {
        loop {
            if let Err(error) = serve(poll.changed().await, &serving, &folder) {
                tracing::warn!("{error}; what was being served stays");
            }
        }
    })
}

fn serve(
    [chain, key, ca]: Contents<3>,
    serving: &ServingCertificate,
    folder: &str,
) -> Result<(), ReplicaError> {
    let what = format!("{TLS_CERT} and {TLS_KEY} in {folder}");
    serving
        .external(&chain?, &key?, &ca.unwrap_or_default())
        .map_err(|source| ReplicaError::Tls { what, source })?;
    tracing::info!("serving the external certificate in {folder}; its CA is another tool's");
    Ok(())
}
