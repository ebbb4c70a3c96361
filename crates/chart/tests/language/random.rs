//! Seeded choices. `SEED` in the environment picks other inputs, and `SCALE` multiplies their number.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

pub struct Random(StdRng);

fn setting(name: &str) -> usize {
    std::env::var(name).map_or(1, |text| text.parse().unwrap())
}

pub fn cases<T>(count: usize, mut make: impl FnMut(&mut Random) -> T) -> Vec<T> {
    let mut random = Random(StdRng::seed_from_u64(setting("SEED") as u64));
    (0..count * setting("SCALE")).map(|_| make(&mut random)).collect()
}

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0.random_range(..end)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    /// One of the pieces between `¦`.
    pub fn piece<'a>(&mut self, pieces: &'a str) -> &'a str {
        self.pick(&pieces.split('¦').collect::<Vec<_>>())
    }

    /// Up to `most` pieces in a row.
    pub fn pieces(&mut self, pieces: &str, most: usize) -> String {
        let pieces: Vec<&str> = pieces.split('¦').collect();
        (0..=self.below(most)).map(|_| self.pick(&pieces)).collect()
    }

    /// The text with a few characters replaced by a piece, or by nothing.
    pub fn damage(&mut self, text: &str, pieces: &str) -> String {
        let start = text.floor_char_boundary(self.below(text.len() + 1));
        let end = text.floor_char_boundary(start + self.below(3));
        [&text[..start], if self.percent(75) { self.piece(pieces) } else { "" }, &text[end..]].concat()
    }
}

// Pieces of each small language, between `¦`.
pub const TEMPLATE: &str =
    "{{¦}}¦{{- ¦ -}}¦ ¦ ¦\n¦(¦)¦|¦.¦$¦$a¦:=¦=¦,¦\"¦`¦'¦\\¦/*¦*/¦-¦1¦0x¦e¦i¦_¦é¦nil¦if ¦else¦end¦range ¦with ¦break¦.a";
pub const TEXT: &str = "a¦b¦ab¦Foo¦BAR¦http¦x1¦2¦ ¦ ¦  ¦-¦_¦.¦,¦/¦../¦\n¦\t¦\"¦'¦\\¦é¦É¦ß¦ǆ¦中¦😀¦<&>¦%¦$1¦=¦:¦#";
pub const NUMBER: &str = "0¦1¦1¦2¦7¦10¦-¦+¦.¦.5¦.0¦e¦e2¦0x¦0b¦_¦f¦ ¦9223372036854775807";
pub const REGEX: &str = r"a¦a¦b¦o¦é¦ ¦.¦.¦*¦+¦?¦*?¦|¦^¦$¦(a)¦(.)¦(?P<n>b*)¦(?:a|ab)¦(¦)¦[a-z]¦[^a]¦[\w-.]¦[[:upper:]]¦[¦]¦{2}¦{0,2}¦{1,}¦{¦}¦\d¦\w¦\W¦\s¦\b¦\B¦\.¦\pL¦\p{Lu}¦\x41¦\Qa.\E¦\z¦\¦(?i)¦(?s)¦(?m)¦(?U)¦-";
pub const VERSION: &str = "1.2.3¦1.2.3¦0.0.1¦0.2.0¦1.2¦2¦v1.3.0¦0.0.0¦1.2.4¦1.2.3-0¦1.2.3-rc.1¦1.3.0-a¦2.0.0-gke.5+b";
pub const OPERATOR: &str = "¦=¦!=¦>¦>=¦<¦<=¦~¦^¦~>¦>= ";
pub const LAYOUT: &str =
    "2006¦06¦01¦1¦Jan¦January¦02¦2¦_2¦002¦Mon¦Monday¦15¦03¦3¦04¦05¦5¦PM¦pm¦.000¦.999¦MST¦Z07:00¦-0700¦-07¦-¦:¦ ¦T¦x";
pub const DURATION: &str = "1h¦30m¦1.5s¦100ms¦7us¦1ns¦48h¦9000h¦0¦.¦-¦+¦d¦9999999999";
pub const URL: &str = "http://¦https://¦a:¦//¦host¦a.b¦:80¦:¦u:p@¦@¦/¦/p¦/a b¦%2F¦%zz¦%¦?¦q=1&r¦#¦[::1]¦[¦é¦*¦..";
pub const VERB: &str = "%v¦%v¦%s¦%d¦%q¦%x¦%T¦%t¦%f¦%g¦%e¦%5v¦%-6s¦%05d¦%.2f¦%+v¦%#v¦%8.3v¦% x¦%[1]v¦%c¦%U¦%%¦%*d¦%¦-";
pub const YAML: &str = "a¦k: ¦b: 1\n¦ ¦  ¦\n¦\n  ¦\t¦- ¦: ¦? ¦,¦[¦]¦{¦}¦\"¦'¦\\¦\\u¦\\x¦ #¦|¦>-¦|2¦&a ¦*a¦!!str ¦!!binary ¦!¦<<: ¦~¦---¦...¦%TAG ¦\r\n¦é¦\u{85}¦\u{feff}¦1e3¦null";
pub const SET: &str = r"a¦b¦a.b¦.¦[0]¦[1]¦[¦]¦=¦=¦,¦{¦}¦{1,x}¦\¦\,¦\.¦1¦0¦07¦-1¦1.5¦true¦null¦é¦ ";
