//! Which subcharts take part in a render, under which names, and with which values.

use std::collections::HashSet;

use gotemplate::{Budget, Map, Value};

use crate::metadata::Dependency;
use crate::values::{Nulls, apply_defaults, deep_copy, fill, share_globals, table_at, value_at};
use crate::{Chart, Error};

/// A chart in its place in one render. One chart can be several members, under aliases.
pub(crate) struct Member<'a> {
    pub chart: &'a Chart,
    pub name: &'a str,
    /// Those that are enabled.
    pub dependencies: Vec<&'a Dependency>,
    pub children: Vec<Member<'a>>,
    /// For a chart with dependencies, its defaults together with those of its subcharts and with what it imports.
    gathered_defaults: Option<Map>,
}

/// Where coalescing gets a member's defaults from. It keeps and changes the map that it is given.
type DefaultsOf<'f> = &'f dyn Fn(&Member) -> gotemplate::Result<Map>;

impl<'a> Member<'a> {
    /// The chart with the subcharts that `values` enable.
    pub(crate) fn select(budget: &Budget, chart: &'a Chart, values: &Map) -> Result<Self, Error> {
        let mut root = Self::new(chart, &chart.metadata.name);
        let mut switches = HashSet::from([b"global".as_slice(), b"tags"]);
        collect_switch_keys(chart, &mut switches);
        root.drop_disabled(budget, values, "", &|key| switches.contains(key))?;
        Ok(root)
    }

    /// Adds the defaults of every member to `values`.
    pub(crate) fn complete(&mut self, budget: &Budget, values: &Map) -> Result<(), Error> {
        self.gather_defaults(budget)?;
        // This is the last use of the gathered defaults, so they need no copy.
        let take = |member: &Member| member.gathered_defaults.clone().map_or_else(|| member.copy_defaults(budget), Ok);
        self.coalesce(budget, values, Nulls::Delete, &take)
    }

    /// Calls `visit` for this member and all below it, each with its path, such as `app/charts/db`.
    pub(crate) fn walk(&self, path: &str, visit: &mut impl FnMut(&Self, &str)) {
        visit(self, path);
        for child in &self.children {
            child.walk(&child.path_below(path), visit);
        }
    }

    pub(crate) fn path_below(&self, parent_path: &str) -> String {
        format!("{parent_path}/charts/{}", self.name)
    }

    fn new(chart: &'a Chart, name: &'a str) -> Self {
        Self {
            chart,
            name,
            dependencies: chart.metadata.dependencies.iter().flatten().collect(),
            children: chart.subcharts().map(|subchart| Self::new(subchart, &subchart.metadata.name)).collect(),
            gathered_defaults: None,
        }
    }

    /// Applies aliases, tags and conditions, which read the coalesced values. Only the keys that `is_switch` accepts are
    /// coalesced for that. `prefix` leads from the top of `values` to this chart's.
    fn drop_disabled(
        &mut self,
        budget: &Budget,
        values: &Map,
        prefix: &str,
        is_switch: &impl Fn(&[u8]) -> bool,
    ) -> Result<(), Error> {
        let Some(declared) = &self.chart.metadata.dependencies else { return Ok(()) };
        self.children.retain(|child| !declared.iter().any(|dependency| dependency.is_met_by(&child.chart.metadata)));
        for dependency in declared {
            if let Some(subchart) = self.chart.subcharts().find(|subchart| dependency.is_met_by(&subchart.metadata)) {
                self.children.push(Self::new(subchart, dependency.local_name()));
            }
        }

        // At every depth, Helm lays this chart's defaults under the *top* of the values, and not under its own key.
        let values = deep_copy(budget, values, is_switch)?;
        self.coalesce(budget, &values, Nulls::Delete, &|member| Ok(member.chart.defaults.thaw(is_switch)))?;
        let (enabled, disabled): (Vec<_>, Vec<_>) =
            declared.iter().partition(|dependency| is_enabled(dependency, &values, prefix));
        self.dependencies = enabled;
        self.children.retain(|child| disabled.iter().all(|dependency| dependency.local_name() != child.name));

        for child in &mut self.children {
            child.drop_disabled(budget, &values, &format!("{prefix}{}.", child.name), is_switch)?;
        }
        Ok(())
    }

    fn gather_defaults(&mut self, budget: &Budget) -> Result<(), Error> {
        for child in &mut self.children {
            child.gather_defaults(budget)?;
        }
        if self.dependencies.is_empty() {
            return Ok(());
        }
        let mut gathered = Map::new();
        self.coalesce(budget, &gathered, Nulls::Keep, &|member| member.copy_defaults(budget))?;
        let imported = self.imports(budget, &gathered)?;
        if imported.is_empty() {
            self.unshare_globals(budget, &gathered)?;
        } else {
            gathered = deep_copy(budget, &gathered, &|_| true)?;
            fill(budget, &gathered, &deep_copy(budget, &imported, &|_| true)?, Nulls::Keep)?;
        }
        self.gathered_defaults = Some(gathered);
        Ok(())
    }

    /// What `import-values` takes from the subcharts' defaults. The first import of a key wins.
    fn imports(&self, budget: &Budget, defaults: &Map) -> gotemplate::Result<Map> {
        let imported = Map::new();
        for dependency in &self.dependencies {
            for import in &dependency.import_values {
                let source = format!("{}.{}", dependency.local_name(), import.child);
                let Some(table) = table_at(defaults, &source) else { continue };
                let keys = import.parent.rsplit('.').filter(|_| import.parent != ".");
                let placed = keys.fold(table, |inner, key| Map::from_iter([(key, inner)]));
                fill(budget, &imported, &placed, Nulls::Keep)?;
            }
        }
        Ok(imported)
    }

    /// Makes `values` a tree again: without imports, only maps below `global` can be in two places.
    fn unshare_globals(&self, budget: &Budget, values: &Map) -> gotemplate::Result<()> {
        for child in &self.children {
            let Some(Value::Map(inner)) = values.get(child.name) else { continue };
            if let Some(Value::Map(globals)) = inner.get("global") {
                inner.insert("global", deep_copy(budget, &globals, &|_| true)?);
            }
            child.unshare_globals(budget, &inner)?;
        }
        Ok(())
    }

    fn copy_defaults(&self, budget: &Budget) -> gotemplate::Result<Map> {
        match &self.gathered_defaults {
            Some(gathered) => deep_copy(budget, gathered, &|_| true),
            None => Ok(self.chart.defaults.thaw(&|_| true)),
        }
    }

    fn coalesce(&self, budget: &Budget, values: &Map, nulls: Nulls, defaults_of: DefaultsOf) -> Result<(), Error> {
        let is_subchart = |key: &[u8]| self.children.iter().any(|child| child.name.as_bytes() == key);
        apply_defaults(budget, values, &defaults_of(self)?, nulls, &is_subchart)?;
        for child in &self.children {
            let Value::Map(inner) = values.get(child.name).unwrap_or_else(|| Map::new().into()) else {
                return Err(Error::SubchartValues(child.name.to_owned()));
            };
            values.insert(child.name, inner.clone());
            share_globals(budget, values, &inner)?;
            child.coalesce(budget, &inner, nulls, defaults_of)?;
        }
        Ok(())
    }
}

/// Every key that can lie on the way to a tag's or condition's value.
fn collect_switch_keys<'a>(chart: &'a Chart, keys: &mut HashSet<&'a [u8]>) {
    for dependency in chart.metadata.dependencies.iter().flatten() {
        let conditions = dependency.condition.trim().split([',', '.']);
        let tags = dependency.tags.iter().map(String::as_str);
        keys.extend(conditions.chain(tags).chain([dependency.local_name()]).map(str::as_bytes));
    }
    for subchart in chart.subcharts() {
        keys.insert(subchart.metadata.name.as_bytes());
        collect_switch_keys(subchart, keys);
    }
}

/// The first condition that is a boolean decides; else any true tag enables, and else any false one disables.
fn is_enabled(dependency: &Dependency, values: &Map, prefix: &str) -> bool {
    let boolean = |value: Option<Value>| if let Value::Bool(truth) = value? { Some(truth) } else { None };
    let mut paths = dependency.condition.trim().split(',').filter(|path| !path.is_empty());
    let by_tags = || dependency.tags.iter().filter_map(|tag| boolean(table_at(values, "tags")?.get(tag))).max();
    paths.find_map(|path| boolean(value_at(values, &format!("{prefix}{path}")))).or_else(by_tags).unwrap_or(true)
}
