//! One log line and one Event for each change in the trash.

use super::plan::Change;
use super::store::Volumes;
use super::volume::{Listing, Volume};
use crate::cluster::{Announcement, Cluster, Reporter, reference_to};
use crate::object::keys::RESTORED_ANNOTATION;
use crate::object::metadata::{annotation, uid_of};

/// `volume` is as the change has left it.
pub async fn announce(cluster: &Cluster, reporter: &Reporter, change: Change, volume: &Volume) {
    let listing = volume.listing();
    let claim = format!("{}/{}", listing.namespace, listing.claim);
    let (reason, message) = match change {
        Change::Completed => return,
        Change::Held => {
            let (how_long, command) = (listing.how_long(), listing.restore_command());
            let message = format!(
                "the claim {claim} was deleted, and its data is kept {how_long}; `{command}` brings it back"
            );
            ("VolumeHeld", message)
        }
        Change::Expired => (
            "VolumeExpired",
            format!("the time in the trash is over, so the data of {claim} is now deleted"),
        ),
        Change::Shared => (
            "VolumeTakenOut",
            "another volume leads to the same disk, so this one has left the trash with the policy Retain".to_owned(),
        ),
        Change::TakenOut => (
            "VolumeTakenOut",
            format!(
                "the volume was changed by hand, so it has left the trash with the policy {}",
                volume.reclaim_policy
            ),
        ),
    };
    tracing::info!(volume = volume.name, "{message}");
    let announcement = Announcement {
        about: reference_to("PersistentVolume", "", &volume.name, &volume.uid),
        is_normal: true,
        reason,
        message: &message,
    };
    cluster.announce(reporter, announcement).await;
    // A controller may have made the claim again before there was anything to warn it of.
    if change == Change::Held
        && let Ok(Some(namesake)) = Volumes(cluster).namesake(volume).await
        && annotation(&namesake, RESTORED_ANNOTATION).is_none()
    {
        warn_namesake(cluster, reporter, &listing, uid_of(&namesake)).await;
    }
}

/// Says to a new claim that its name has data in the trash, and how to get that back.
pub fn to_namesake(held: &Listing) -> [String; 2] {
    [
        format!(
            "this claim does not get the data of the deleted claim of its name, which is in the trash {}",
            held.how_long()
        ),
        format!("`{}` brings that back", held.restore_command()),
    ]
}

pub async fn warn_namesake(cluster: &Cluster, reporter: &Reporter, held: &Listing, uid: &str) {
    let announcement = Announcement {
        about: reference_to("PersistentVolumeClaim", &held.namespace, &held.claim, uid),
        is_normal: false,
        reason: "DataInTrash",
        message: &to_namesake(held).join("; "),
    };
    cluster.announce(reporter, announcement).await;
}
