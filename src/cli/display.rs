//! Output for programs, and tables and colour for people.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::sync::LazyLock;

use clap::builder::styling::{AnsiColor, Style};
use serde_json::Value;

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const FAINT: Style = AnsiColor::Cyan.on_default();

static HAS_COLOUR: LazyLock<bool> = LazyLock::new(|| wants_colour(io::stdout().is_terminal(), std::env::var_os));

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn render(self, data: &Value) -> String {
        match self {
            Self::Json => format!("{data:#}\n"),
            Self::Yaml => goyaml::from_json(data),
        }
    }
}

#[derive(clap::Args)]
pub struct FormatFlag {
    /// Print for a program to read
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

impl FormatFlag {
    pub fn is_given(&self) -> bool {
        self.output.is_some()
    }

    /// Prints `data` in the format that was asked for, or else `text`.
    pub fn print(&self, data: &Value, text: impl FnOnce() -> String) -> io::Result<()> {
        super::print(self.output.map_or_else(text, |format| format.render(data)))
    }
}

fn wants_colour(is_terminal: bool, variable: impl Fn(&'static str) -> Option<OsString>) -> bool {
    is_terminal && variable("NO_COLOR").is_none_or(|it| it.is_empty()) && variable("TERM").is_none_or(|it| it != "dumb")
}

/// One line of text, in which nothing from the cluster can steer the terminal.
pub fn paint(style: Style, text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && c != '\t', " ");
    if *HAS_COLOUR { format!("{style}{text}{style:#}") } else { text }
}

/// Aligned columns, with each cell in the style that `style` gives its text.
pub fn table<const N: usize>(heads: [&str; N], rows: &[[String; N]], style: impl Fn(&str) -> Style) -> String {
    let heads = heads.map(str::to_owned);
    let all = || [&heads].into_iter().chain(rows);
    let widths: [usize; N] = std::array::from_fn(|at| all().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let pad =
            |(cell, width): (&String, usize)| paint(style(cell), cell) + &" ".repeat(width + 3 - cell.chars().count());
        format!("{}\n", row.iter().zip(widths).map(pad).collect::<String>().trim_end())
    };
    all().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_needs_a_terminal_that_wants_it() {
        let with = |name: &'static str, value: &'static str| move |asked: &str| (asked == name).then(|| value.into());
        assert!(wants_colour(true, with("TERM", "xterm")));
        assert!(wants_colour(true, with("NO_COLOR", "")));
        assert!(!wants_colour(false, with("TERM", "xterm")));
        assert!(!wants_colour(true, with("NO_COLOR", "1")));
        assert!(!wants_colour(true, with("TERM", "dumb")));
    }
}
