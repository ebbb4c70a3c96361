//! The template language, its functions and the parsers around it, on generated and on oversized input.

mod differential;
mod fuzz;
mod limits;
mod random;
mod templates;

use std::path::Path;
use std::rc::Rc;

use chart::{Chart, Error, Offline, Options, Rendered, Request, Values};

/// Runs on a stack of the size that the crate asks for.
fn on_render_thread<T: Send>(run: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(chart::STACK_SIZE).spawn_scoped(scope, run);
        thread.unwrap().join().unwrap()
    })
}

fn write_chart(folder: &Path, name: &str, files: &[(&str, &str)]) {
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    for (file, text) in [("Chart.yaml", metadata.as_str())].iter().chain(files) {
        let path = folder.join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

fn load(files: &[(&str, &str)]) -> Chart {
    let folder = tempfile::tempdir().unwrap();
    write_chart(folder.path(), "case", files);
    Chart::load(folder.path()).unwrap()
}

fn render(chart: &Chart, values: Values) -> Result<Rendered, Error> {
    let cluster = Rc::new(Offline::default());
    let request =
        Request { name: "demo", namespace: "default", revision: 1, is_upgrade: false, stable: false, cluster };
    chart.execute(values, &request, Options::default())?.split()
}

/// A chart that hands a value to `tpl`, as many do, and so runs whatever a resource's author writes.
fn tpl_chart() -> Chart {
    load(&[("templates/NOTES.txt", "{{ tpl .Values.text . }}"), ("files/a.txt", "one\ntwo\n")])
}

fn with_text(text: &str) -> Values {
    Values::from_json(serde_json::json!({ "text": text }).as_object().unwrap())
}
