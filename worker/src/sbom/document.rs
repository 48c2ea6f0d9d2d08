//! The part of SPDX 2.3 that we write.

use std::collections::{BTreeMap, BTreeSet};

use gpufile_model::download::Download;
use gpufile_model::timestamp::Timestamp;
use gpufile_oci::Digest;
use serde::Serialize;
use serde_json::{Value, json};

use super::licences::Licences;
use crate::fetch::is_in_image;

const DOCUMENT: &str = "SPDXRef-DOCUMENT";

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Package {
    pub name: String,
    pub version_info: Option<String>,
    pub supplier: Option<String>,
    pub license_declared: Option<String>,
    pub primary_package_purpose: Option<Purpose>,
    #[serde(skip)]
    pub package_url: Option<String>,
    #[serde(skip)]
    pub location: Option<String>,
    #[serde(skip)]
    pub checksum: Option<Digest>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Purpose {
    Container,
    OperatingSystem,
    Source,
    Archive,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Relation {
    Describes,
    Contains,
    DescendantOf,
    GeneratedFrom,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Id(String);

#[derive(Default)]
pub struct Document {
    pub licences: Licences,
    packages: BTreeMap<Id, Value>,
    relations: BTreeSet<(Id, Relation, Id)>,
}

impl Package {
    pub fn downloaded(self, download: &Download) -> Self {
        // A path inside the base is no place to download from.
        let location = download.url.public().filter(|url| !is_in_image(url)).map(Into::into);
        Self { location, checksum: Some(download.sha256), ..self }
    }

    fn to_json(&self) -> Value {
        let mut json = json!(self);
        json["filesAnalyzed"] = false.into();
        json["downloadLocation"] = self.location.as_deref().unwrap_or("NOASSERTION").into();
        if let Some(checksum) = self.checksum {
            json["checksums"] = json!([{ "algorithm": "SHA256", "checksumValue": checksum.hex() }]);
        }
        if let Some(url) = &self.package_url {
            json["externalRefs"] = json!([{ "referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": url }]);
        }
        json
    }
}

impl Document {
    pub fn add(&mut self, package: &Package) -> Id {
        let mut json = package.to_json();
        let id = Id(format!("SPDXRef-{}", identifier(&package.name, &json.to_string())));
        json["SPDXID"] = json!(id);
        self.packages.insert(id.clone(), json);
        id
    }

    pub fn relate(&mut self, from: &Id, relation: Relation, to: &Id) {
        self.relations.insert((from.clone(), relation, to.clone()));
    }

    /// The same contents give the same bytes.
    pub fn finish(mut self, subject: &Id, created: Timestamp) -> String {
        self.relate(&Id(DOCUMENT.into()), Relation::Describes, subject);
        let relation = |(from, relation, to)| json!({ "spdxElementId": from, "relationshipType": relation, "relatedSpdxElement": to });
        let mut json = json!({
            "spdxVersion": "SPDX-2.3",
            "dataLicense": "CC0-1.0",
            "SPDXID": DOCUMENT,
            "name": self.packages[subject]["name"],
            "creationInfo": { "created": created, "creators": [concat!("Tool: gpufile-", env!("CARGO_PKG_VERSION"))] },
            "packages": self.packages.values().collect::<Vec<_>>(),
            "relationships": self.relations.into_iter().map(relation).collect::<Vec<_>>(),
            "hasExtractedLicensingInfos": self.licences.unlisted(),
        });
        let unique = Digest::of(json.to_string()).hex();
        json["documentNamespace"] = format!("https://spdx.org/spdxdocs/gpufile-{unique}").into();
        json.to_string()
    }
}

/// `name` in the few characters that SPDX allows, and told from its namesakes by `contents`.
pub fn identifier(name: &str, contents: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|word| !word.is_empty());
    words.chain([&Digest::of(contents).hex()[..12]]).collect::<Vec<_>>().join("-")
}
