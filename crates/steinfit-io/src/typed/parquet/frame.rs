//! What pandas and Arrow add to a footer. Parquet itself sees whole numbers in an index or a duration.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TypeRef};
use serde_json::Value;

/// Names of columns.
#[derive(Default)]
pub(super) struct Frame {
    pub index: HashSet<String>,
    pub times: HashSet<String>,
    /// Those whose labels have an order of their own.
    pub ordered: HashSet<String>,
}

impl Frame {
    pub fn new(file: &FileMetaData) -> Self {
        let entry = |key| file.key_value_metadata()?.iter().find(|it| it.key == key)?.value.as_ref();
        let pandas: Value = entry("pandas").and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let list = |key: &str| pandas[key].as_array().into_iter().flatten();
        let name = |it: &Value| it.as_str().map(String::from);
        let with = |key: &str, starts: &[&str]| {
            let has = |column: &&Value| {
                column[key].as_str().is_some_and(|it| starts.iter().any(|start| it.starts_with(start)))
            };
            list("columns").filter(has).filter_map(|it| name(&it["field_name"])).collect()
        };
        let (times, ordered) =
            (with("numpy_type", &["timedelta", "period", "interval"]), with("pandas_type", &["categorical"]));
        let mut frame = Self { index: list("index_columns").filter_map(name).collect(), times, ordered };
        entry("ARROW:schema").and_then(|it| frame.add_arrow(&BASE64_STANDARD.decode(it).ok()?));
        frame
    }

    fn add_arrow(&mut self, bytes: &[u8]) -> Option<()> {
        // A marker and a length come first.
        let message = MessageRef::read_as_root(bytes.get(8..)?).ok()?;
        let MessageHeaderRef::Schema(schema) = message.header().ok()?? else { return None };
        schema.fields().ok()??.iter().try_for_each(|it| self.add_field(it.ok()?, "", 0))
    }

    fn add_field(&mut self, field: FieldRef, outer: &str, depth: usize) -> Option<()> {
        let name = format!("{outer}{}", field.name().ok()??);
        if matches!(field.type_().ok()??, TypeRef::Duration(_)) {
            self.times.insert(name.clone());
        } else if field.dictionary().ok()?.is_some_and(|it| it.is_ordered().unwrap_or(false)) {
            self.ordered.insert(name.clone());
        }
        // Fields can share their children, so a deep walk could take for ever.
        let mut inner = field.children().ok()?.filter(|_| depth < 2).into_iter().flatten();
        inner.try_for_each(|it| self.add_field(it.ok()?, &format!("{name}."), depth + 1))
    }
}
