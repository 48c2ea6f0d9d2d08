//! Which certificate authorities every download trusts: Mozilla's list, and the site's own.

use std::path::Path;

use anyhow::{Context, Result};
use pem::Pem;

use crate::site::Site;

pub fn certificates(site: &Site) -> Result<Vec<Pem>> {
    let own = pem::parse_many(&site.ca_certificates)
        .context("`ca-certificates` in the site settings is not PEM")?;
    let public =
        webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|der| Pem::new("CERTIFICATE", der.as_ref()));
    Ok(public.chain(own).collect())
}

/// The same list for apt and dnf.
pub fn write_certificate_bundle(path: &Path, site: &Site) -> Result<()> {
    Ok(std::fs::write(path, pem::encode_many(&certificates(site)?))?)
}
