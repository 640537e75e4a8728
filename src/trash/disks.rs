//! Which volumes lead to one disk. Deleting that for one of them would take the other's data.
//!
//! A user may bind a held disk again through a volume of their own. And a provisioner that names its
//! folders after their claims gives a new claim the folder of the deleted one.

use std::collections::HashMap;

use crate::object::identity::Identity;
use crate::object::json::Json;

/// Each source of a volume has the field that names its disk.
const NAMES: [[&str; 2]; 10] = [
    ["csi", "volumeHandle"],
    ["hostPath", "path"],
    ["local", "path"],
    ["nfs", "path"],
    ["awsElasticBlockStore", "volumeID"],
    ["azureDisk", "diskURI"],
    ["cinder", "volumeID"],
    ["gcePersistentDisk", "pdName"],
    ["portworxVolume", "volumeID"],
    ["vsphereVolume", "volumePath"],
];
/// An in-tree volume and a CSI volume name the same disk with and without one of these.
const ZONED: [&str; 2] = ["aws://", "projects/"];

/// It leaves out the driver and the server, since taking two disks for one only keeps them.
pub fn disk_of(spec: &Json) -> Option<Identity> {
    // The NFS and SMB drivers give each volume another handle, whatever its folder.
    let attributes = spec.at(&["csi", "volumeAttributes"]).string_entries();
    let folders = attributes.filter(|(key, _)| key.eq_ignore_ascii_case("subDir"));
    let names = NAMES.iter().map(|path| spec.at(path).text());
    let name = (folders.map(|(_, folder)| folder).chain(names)).find(|it| !it.is_empty())?;
    Some(match ZONED.iter().any(|start| name.starts_with(start)) {
        true => Identity::of(name.rsplit('/').next()?),
        false => Identity::of(name.trim_end_matches('/')),
    })
}

/// The disk of every volume, as the watch has shown it.
#[derive(Default)]
pub struct Disks {
    by_volume: HashMap<Identity, Identity>,
    pub is_complete: bool,
}

impl Disks {
    pub fn note(&mut self, volume: &str, disk: Option<Identity>) {
        match disk {
            Some(disk) => self.by_volume.insert(Identity::of(volume), disk),
            None => self.by_volume.remove(&Identity::of(volume)),
        };
    }

    /// Whether another volume leads to the disk, if that is known.
    pub fn is_shared(&self, volume: &str, disk: Option<Identity>) -> Option<bool> {
        let (own, mut all) = (Identity::of(volume), self.by_volume.iter());
        self.is_complete
            .then(|| all.any(|(other, its)| Some(*its) == disk && *other != own))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_disk_is_told_however_its_volume_names_it() {
        let csi = |handle: &str| json!({"csi": {"volumeHandle": handle}});
        let in_folder = |handle: &str, folder: &str| json!({"csi": {"volumeHandle": handle, "volumeAttributes": {"subdir": folder}}});
        let ebs = json!({"awsElasticBlockStore": {"volumeID": "aws://eu-west-1a/vol-1"}});
        let gce = json!({"gcePersistentDisk": {"pdName": "d"}});
        let path = |path: &str| json!({"hostPath": {"path": path}});
        for (held, other, expected) in [
            (csi("vol-1"), csi("vol-1"), true),
            (csi("vol-1"), csi("vol-2"), false),
            (csi("zone/a/share"), csi("zone/b/share"), false),
            (ebs, csi("vol-1"), true),
            (gce, csi("projects/p/zones/z/disks/d"), true),
            (path("/data/a"), path("/data/a/"), true),
            (in_folder("1", "shop"), in_folder("2", "shop"), true),
            (in_folder("1", ""), in_folder("2", ""), false),
            (json!({}), json!({}), false),
        ] {
            let [held, other] = [held, other].map(|it| disk_of(&it.into()));
            let mut disks = Disks::default();
            disks.note("held", held);
            disks.note("other", other);
            assert_eq!(disks.is_shared("held", held), None);
            disks.is_complete = true;
            assert_eq!(disks.is_shared("held", held), Some(expected));
            disks.note("other", None);
            assert_eq!(disks.is_shared("held", held), Some(false));
        }
    }
}
