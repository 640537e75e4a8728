//! Certificates that are not doorward's own.

use std::path::Path;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd,
};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub struct Issued {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    /// Valid from the start of one year to the start of the other.
    pub fn new(years: std::ops::Range<i32>) -> Self {
        let mut params = dated(&[], years);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, "somebody else's CA");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn valid() -> Self {
        Self::new(2020..2200)
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn key_pem(&self) -> String {
        self.0.key().serialize_pem()
    }

    pub fn issue(&self, names: &[&str], years: std::ops::Range<i32>) -> Issued {
        let key = KeyPair::generate().unwrap();
        Issued {
            certificate: dated(names, years).signed_by(&key, &self.0).unwrap().pem(),
            key: key.serialize_pem(),
        }
    }

    pub fn issue_for_loopback(&self) -> Issued {
        self.issue(&["localhost", "127.0.0.1"], 2020..2200)
    }
}

impl Issued {
    /// As the kubelet fills a Secret volume: a new folder, then one swap of the `..data` link.
    pub fn mount_at(&self, volume: &Path) {
        use std::os::unix::fs::symlink;
        let version = tempfile::tempdir_in(volume).unwrap().keep();
        for (name, contents) in [("tls.crt", &self.certificate), ("tls.key", &self.key)] {
            std::fs::write(version.join(name), contents).unwrap();
            symlink(format!("..data/{name}"), volume.join(name)).ok();
        }
        symlink(version, volume.join("..next")).unwrap();
        std::fs::rename(volume.join("..next"), volume.join("..data")).unwrap();
    }
}

fn dated(names: &[&str], years: std::ops::Range<i32>) -> CertificateParams {
    let mut params =
        CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
    (params.not_before, params.not_after) = (
        date_time_ymd(years.start, 1, 1),
        date_time_ymd(years.end, 1, 1),
    );
    params
}
