//! Which certificate authorities every download trusts: Mozilla's list, the site's and the user's.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpufile_model::secret::PRIVATE_CA;
use gpufile_model::site::Site;
use pem::Pem;

use super::logins::read_secret;

pub fn certificates(site: &Site) -> Result<Vec<Pem>> {
    let own = pem::parse_many(&site.ca_certificates)
        .context("`ca-certificates` in the site settings is not PEM")?;
    let secret = read_secret(&PRIVATE_CA)?;
    let given = pem::parse_many(&secret).unwrap_or_default();
    ensure!(secret.trim().is_empty() || !given.is_empty(), "the secret `{}` is not PEM", PRIVATE_CA.id);
    let public =
        webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|der| Pem::new("CERTIFICATE", der.as_ref()));
    Ok(public.chain(own).chain(given).filter(|pem| pem.tag() == "CERTIFICATE").collect())
}

/// The same list for dnf.
pub fn write_certificate_bundle(path: &Path, site: &Site) -> Result<()> {
    Ok(std::fs::write(path, pem::encode_many(&certificates(site)?))?)
}
