//! Roles: the Markdown files in `agents/`, each of which gives a subagent its prompt, tools and model.

mod tool_names;

use std::path::{Path, PathBuf};

use pillion_config::ToolNames;
use pillion_protocol::Mode;
use pillion_store::record;
use pillion_text::{is_one_slip_from, one_line};

use super::error::{FileProblem, ToolProblem};
use super::found::Found;
use super::front_matter::{self, Document};
use super::section::{Section, described_list};
use super::sources::{Sources, markdown_files, plain_name, truncated};

const LONGEST_DESCRIPTION: usize = 400;
/// With many roles, each description gets a share of this.
const LISTED_CHARACTERS: usize = 6000;
const MOST_CHARACTERS: usize = 32_000;
/// The fields that take authority away. One that is misspelt would leave the subagent with all of it.
const LIMITING_FIELDS: [&str; 5] = ["tools", "disallowedTools", "mode", "permissionMode", "model"];

#[derive(Clone, Debug)]
pub struct Role {
    pub description: String,
    /// The role's file as the user is shown it. `None` for the one that is built in.
    pub file: Option<String>,
    /// The model as the file names it. `None` stands for the parent's.
    pub model: Option<String>,
    /// What a subagent keeps of the role.
    pub terms: record::Role,
}

impl Role {
    pub fn name(&self) -> &str {
        &self.terms.name
    }

    /// Parses a role's file. Also returns the problems of the tools that are left out.
    fn parse(
        file: &Path,
        text: &str,
        sources: &Sources<'_>,
    ) -> Result<(Self, Vec<ToolProblem>), FileProblem> {
        let document = front_matter::parse(text)?;
        check_spelling(&document)?;
        let field = |name: &str| document.fields.get(name).filter(|value| !value.is_empty());
        let description =
            one_line(field("description").ok_or(FileProblem::NoDescription)?, LONGEST_DESCRIPTION);
        let name = plain_name(
            field("name").map_or(&file.file_stem().unwrap_or_default().to_string_lossy(), |name| name),
        );
        if name.is_empty() {
            return Err(FileProblem::EmptyName);
        } else if document.body.is_empty() {
            return Err(FileProblem::NoPrompt);
        }
        let mut left_out = Vec::new();
        let terms = record::Role {
            name,
            prompt: truncated(document.body, MOST_CHARACTERS),
            tools: allowed_tools(&document, sources.tools, &mut left_out)?,
            denied_tools: denied_tools(&document, sources.tools)?,
            mode: mode(&document)?.map(|mode| mode.name().to_owned()),
        };
        let model = document.text("model")?.filter(|model| !model.eq_ignore_ascii_case("inherit"));
        Ok((
            Self { description, file: Some(sources.name(file)), model: model.map(str::to_owned), terms },
            left_out,
        ))
    }
}

/// The name that a role is known by, however it is spelt.
pub(crate) fn role_name(given: &str) -> String {
    plain_name(given)
}

fn explorer() -> Role {
    let terms = record::Role {
        name: "explorer".to_owned(),
        prompt: include_str!("explorer.md").trim().to_owned(),
        tools: Some(["read", "list", "grep", "symbols", "shell"].map(str::to_owned).into()),
        denied_tools: Vec::new(),
        mode: Some(Mode::Plan.name().to_owned()),
    };
    Role {
        description: "Read-only. Searches widely and reports briefly.".to_owned(),
        file: None,
        model: None,
        terms,
    }
}

fn check_spelling(document: &Document<'_>) -> Result<(), FileProblem> {
    for given in document.names().filter(|name| !LIMITING_FIELDS.contains(name)) {
        let letters = given.to_lowercase().replace(['-', '_'], "");
        let is_meant = |field: &&str| {
            let field = field.to_lowercase();
            letters == field || letters == format!("allowed{field}") || is_one_slip_from(&letters, &field)
        };
        if let Some(meant) = LIMITING_FIELDS.into_iter().find(is_meant) {
            return Err(FileProblem::MisspeltField { given: given.to_owned(), meant });
        }
    }
    Ok(())
}

/// `None` if the role may have every tool.
fn allowed_tools(
    document: &Document<'_>,
    tools: &ToolNames,
    left_out: &mut Vec<ToolProblem>,
) -> Result<Option<Vec<String>>, FileProblem> {
    if document.fields.get("tools").is_some_and(String::is_empty) {
        return Err(FileProblem::BlankTools);
    }
    let Some(list) = document.list("tools")?.filter(|list| list != "*") else { return Ok(None) };
    let mut allowed = Vec::new();
    for name in tool_names::split(&list) {
        match tool_names::translate(name, tools) {
            Ok(names) => {
                names.into_iter().for_each(|name| allowed.extend((!allowed.contains(&name)).then_some(name)))
            }
            Err(problem) => left_out.push(problem),
        }
    }
    Ok(Some(allowed))
}

/// A tool that is denied for some arguments is denied whole.
fn denied_tools(document: &Document<'_>, tools: &ToolNames) -> Result<Vec<String>, FileProblem> {
    let mut denied = Vec::new();
    for name in tool_names::split(&document.list("disallowedTools")?.unwrap_or_default()) {
        let whole = name.split('(').next().unwrap_or_default();
        denied.extend(tool_names::translate(whole, tools).map_err(FileProblem::BadDeniedTool)?);
    }
    Ok(denied)
}

/// A role's mode. Claude Code's `permissionMode` counts only as `plan`, since no other value takes authority away.
fn mode(document: &Document<'_>) -> Result<Option<Mode>, FileProblem> {
    let own = document.text("mode")?.map(|mode| mode.to_lowercase().parse()).transpose();
    let own = own.map_err(FileProblem::BadMode)?;
    let only_plans = document.text("permissionMode")?.is_some_and(|mode| mode.eq_ignore_ascii_case("plan"));
    Ok(if only_plans { Some(Mode::Plan) } else { own })
}

pub(super) fn roles(sources: &Sources<'_>) -> Found<Role> {
    let mut found = Found::<Role>::default();
    let is_role = |file: &PathBuf| file.file_stem().is_some_and(|name| !name.eq_ignore_ascii_case("readme"));
    for place in sources.trusted_folders("agents") {
        for file in markdown_files(&place.folder).filter(is_role) {
            let text = sources.read(&file, place.is_projects.then(|| sources.root()));
            match text.and_then(|text| Role::parse(&file, &text.unwrap_or_default(), sources)) {
                Ok((role, _)) if found.items.iter().any(|first| first.name() == role.name()) => {}
                Ok((role, left_out)) => {
                    found.warnings.extend(left_out.iter().map(|problem| {
                        one_line(&format!("{} is loaded without a tool: {problem}", sources.name(&file)), 600)
                    }));
                    found.items.push(role);
                }
                Err(problem) => found.warnings.push(sources.unused(&file, problem).to_string()),
            }
        }
    }
    let explorer = explorer();
    if found.items.iter().all(|role| role.name() != explorer.name()) {
        found.items.insert(0, explorer);
    }
    found
}

pub(crate) fn listing(roles: &[Role]) -> Section {
    let described = Vec::from_iter(roles.iter().map(|role| (role.name(), &*role.description)));
    Section::new("roles", format!("# Roles for `agent`{}", described_list(&described, LISTED_CHARACTERS)))
}
