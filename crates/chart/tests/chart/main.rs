//! What the operator relies on. The `template` command's tests compare rendering with Helm.

mod archives;
mod operator;

use std::fs;
use std::rc::Rc;

use chart::{Chart, Cluster, Error, Offline, Rendered, Request};
use serde_json::Value;

const CHART_YAML: (&str, &str) = ("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");

fn load(files: &[(&str, &str)]) -> Chart {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in [CHART_YAML].iter().chain(files) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    Chart::load(folder.path()).unwrap()
}

fn request(cluster: Rc<dyn Cluster>) -> Request<'static> {
    Request { name: "front", namespace: "apps", revision: 2, is_upgrade: true, stable: false, cluster }
}

fn render(chart: &Chart, values: Value) -> Result<Rendered, Error> {
    chart.render(values.as_object().unwrap(), &request(Rc::new(Offline::default())))
}
