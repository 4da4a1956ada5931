//! One cell in JSON: reading it, changing it, and writing a new one.

use pillion_text::with_endings_of;

use crate::cells_text::{Kind, TextCell};
use crate::error::CellFault;
use crate::json::{Object, replaced, with_items};
use crate::source;
use crate::style::{CELL_DEPTH, Style};

/// The members that a code cell must have and no other cell may, with their values before it has run.
const CODE_MEMBERS: [(&str, &str); 2] = [("execution_count", "null"), ("outputs", "[]")];

pub(crate) struct Cell<'a> {
    pub object: Object<'a>,
    pub shown: TextCell,
    source_json: &'a str,
    /// The source with the line endings that it has in the file.
    source: String,
}

impl<'a> Cell<'a> {
    pub fn parse(json: &'a str, number: usize) -> Result<Self, CellFault> {
        let object = Object::parse(json).map_err(|_| CellFault::NotAnObject)?;
        let kind = object.read::<String>("cell_type").and_then(|name| Kind::named(&name));
        let kind = kind.ok_or(CellFault::Kind)?;
        let source_json = object.get("source").ok_or(CellFault::Source)?;
        let source = source::read(source_json).ok_or(CellFault::Source)?;
        Ok(Self { object, shown: TextCell::new(number, kind, &source), source_json, source })
    }

    /// This cell's JSON with the source and type of `new`. A code cell keeps its outputs, as it does in Jupyter.
    pub fn changed_to(&self, new: &TextCell, style: &Style) -> serde_json::Result<String> {
        let mut json = self.object.text.to_owned();
        if new.source != self.shown.source {
            let text = with_endings_of(&self.source, &new.source);
            let source = source::rewrite(self.source_json, &self.source, &text, style);
            json = replaced(self.object.text, self.source_json, &source);
        }
        if new.kind != self.shown.kind {
            json = retyped(&Object::parse(&json)?, new.kind, style);
        }
        Ok(json)
    }
}

/// A cell's JSON with another type, and with only the members that this type allows.
fn retyped(cell: &Object, kind: Kind, style: &Style) -> String {
    let old: Vec<_> = cell.members.iter().map(|member| cell.text_of(member)).collect();
    let is_allowed = |name: &str| match kind {
        Kind::Code => name != "attachments",
        Kind::Markdown | Kind::Raw => !CODE_MEMBERS.iter().any(|(only_code, _)| *only_code == name),
    };
    let mut new = Vec::new();
    for (index, member) in cell.members.iter().enumerate().filter(|(_, member)| is_allowed(member.name())) {
        let text = match member.name() {
            "cell_type" => replaced(old[index], member.value, &style.string(kind.name())),
            _ => old[index].to_owned(),
        };
        new.push((Some(index), text));
    }
    for (name, value) in CODE_MEMBERS {
        if kind == Kind::Code && cell.get(name).is_none() {
            let member = style.member(name, value);
            // Jupyter sorts the keys.
            let place = new.iter().position(|(_, text)| *text > member).unwrap_or(new.len());
            new.insert(place, (None, member));
        }
    }
    with_items(cell.text, &old, &new, &style.separator(CELL_DEPTH))
}

/// The JSON of a cell that has never run. It has the order of keys and the form of source that `example` has.
pub(crate) fn new_cell(cell: &TextCell, id: Option<&str>, example: Option<&Cell>, style: &Style) -> String {
    let as_list = example.is_none_or(|example| source::is_list(example.source_json));
    let mut members = vec![
        ("cell_type", style.string(cell.kind.name())),
        ("metadata", "{}".to_owned()),
        ("source", source::write(&cell.source, as_list, style)),
    ];
    members.extend(id.map(|id| ("id", style.string(id))));
    if cell.kind == Kind::Code {
        members.extend(CODE_MEMBERS.map(|(name, value)| (name, value.to_owned())));
    }
    members.sort();
    if let Some(example) = example.map(|example| &example.object.members)
        && !example.is_sorted_by_key(|member| member.key)
    {
        let place = |name: &str| example.iter().position(|member| member.name() == name);
        members.sort_by_key(|(name, _)| place(name).unwrap_or(example.len()));
    }
    style.object(&Vec::from_iter(members.iter().map(|(name, value)| style.member(name, value))), CELL_DEPTH)
}
