//! Writes an image as an OCI image layout.

use std::path::Path;

use serde_json::json;

use super::Image;
use crate::files::{self, Tree};
use crate::{Error, Result};

const MARKER: &str = "oci-layout";
const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";

impl Image {
    /// Replaces the layout in `folder` with one that holds only this image, under `name`.
    pub fn write_layout(&self, folder: &Path, name: &str) -> Result<()> {
        if !folder.join(MARKER).is_file() && !files::entries(folder)?.is_empty() {
            return Err(Error::content(folder, "it holds files and is not an OCI layout; choose another --output"));
        }
        let manifest = self.manifest();
        let mut entry = manifest.descriptor();
        entry["annotations"] = json!({"org.opencontainers.image.ref.name": name, "io.containerd.image.name": name});
        entry["platform"] = json!({"os": self.config["os"], "architecture": self.config["architecture"]});
        let index = json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": [entry]});

        let mut tree = Tree::new();
        tree.insert(MARKER.into(), json!({"imageLayoutVersion": "1.0.0"}).to_string().into());
        tree.insert("index.json".into(), index.to_string().into());
        for blob in self.blobs().into_iter().chain([manifest]) {
            tree.insert(format!("blobs/{}", blob.digest.replace(':', "/")), blob.content.to_vec());
        }
        files::replace_folder(folder, &tree)
    }
}
