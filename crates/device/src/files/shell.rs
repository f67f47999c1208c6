//! The words of a shell script's commands, with its own variables put in. Nothing is run, and the
//! environment is not read: what the text alone does not give is left as it is written.
//!
//! Libraries split the words, expand the variables and do the sums. This file only follows the
//! assignments.

use std::collections::HashMap;

use evalexpr::{ContextWithMutableVariables, HashMapContext, Value, build_operator_tree};
use shlex::Shlex;

/// Far longer than a command line. It keeps variables from doubling each other without end.
const MAX_WORD_BYTES: usize = 1 << 14;
/// Bounds the recursion in evaluating a sum.
const MAX_SUM_BYTES: usize = 256;
/// Makes `;` a word of its own for shlex, which knows no operators.
const SEPARATOR: &str = "\t;\t";

#[derive(Debug, Clone, Default)]
pub struct Word {
    pub text: String,
    /// Whether it holds a variable that was set under an `if`, a `case` or a loop.
    pub is_conditional: bool,
}

#[derive(Default)]
struct Script {
    variables: HashMap<String, Word>,
    open_blocks: usize,
}

/// The words that `is_wanted`, of the last command that has any.
pub fn last_words(text: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Word> {
    let (mut script, mut found) = (Script::default(), Vec::new());
    for line in joined(text).lines() {
        for command in words(line).split(|word| word == ";") {
            let mut own = Vec::new();
            for word in script.arguments(command) {
                let wanted = word.text.split_whitespace().filter(|part| is_wanted(part));
                own.extend(wanted.map(|part| Word { text: part.into(), ..word }));
            }
            if !own.is_empty() {
                found = own;
            }
        }
    }
    found
}

/// The text with each line that ends in a backslash joined to the next.
fn joined(text: &str) -> String {
    let continued = |line: &str| match line.trim_end().strip_suffix('\\') {
        Some(start) if !line.trim_start().starts_with('#') => start.to_string(),
        _ => format!("{line}\n"),
    };
    text.lines().map(continued).collect()
}

/// The words on a line, without their quotes.
fn words(line: &str) -> Vec<String> {
    // shlex would split `$(a b)` and `` `a b` ``, so the blanks inside them go first.
    let (mut packed, mut brackets, mut in_backticks) = (String::new(), 0_usize, false);
    for c in line.chars() {
        brackets += usize::from(c == '(' && (brackets > 0 || packed.ends_with('$')));
        brackets = brackets.saturating_sub(usize::from(c == ')'));
        in_backticks ^= c == '`';
        packed.extend(Some(c).filter(|c| !c.is_whitespace() || brackets == 0 && !in_backticks));
    }
    Shlex::new(&packed.replace(';', SEPARATOR)).map(|word| word.replace(SEPARATOR, ";")).collect()
}

impl Script {
    /// Makes the assignments that a command starts with, and returns the rest of its words.
    fn arguments(&mut self, command: &[String]) -> Vec<Word> {
        for (index, word) in command.iter().enumerate() {
            let rest = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
            let name = &word[..word.len() - rest.len()];
            match (name, rest.strip_prefix('=').or(rest.strip_prefix("+="))) {
                ("if" | "case" | "for" | "while" | "until", None) => self.open_blocks += 1,
                ("fi" | "esac" | "done", None) => {
                    self.open_blocks = self.open_blocks.saturating_sub(1)
                }
                ("then" | "else" | "do" | "export" | "local" | "readonly" | "declare", None) => {}
                (_, None) if word.ends_with(')') && self.open_blocks > 0 => {}
                (_, None) => {
                    return command[index..].iter().map(|word| self.expand(word)).collect();
                }
                (_, Some(value)) => {
                    let appends = rest.starts_with('+') && self.variables.contains_key(name);
                    let earlier = if appends { format!("${{{name}}}") } else { String::new() };
                    let mut value = self.expand(&(earlier + value));
                    value.is_conditional |= self.open_blocks > 0;
                    self.variables.insert(name.into(), value);
                }
            }
        }
        Vec::new()
    }

    fn expand(&self, written: &str) -> Word {
        let (mut is_conditional, mut added_bytes) = (false, 0);
        let mut value_of = |name: &str| {
            let value = self.variables.get(name)?;
            is_conditional |= value.is_conditional;
            added_bytes += value.text.len();
            Some(if added_bytes > MAX_WORD_BYTES { "$" } else { value.text.as_str() })
        };
        let written = written.replace(":=", ":-");
        let mut text = shellexpand::env_with_context_no_errors(&written, &mut value_of).to_string();
        while text.len() <= MAX_WORD_BYTES
            && let Some(start) = text.rfind("$((")
            && let Some((length, number)) = sum(&text[start + 1..], &mut value_of)
        {
            text.replace_range(start..=start + length, &number.to_string());
        }
        Word { text, is_conditional }
    }
}

/// The length and the value of the `((...))` that `text` starts with.
fn sum<'a>(text: &str, mut value_of: impl FnMut(&str) -> Option<&'a str>) -> Option<(usize, i64)> {
    let mut brackets = 0;
    let last = text.bytes().take(MAX_SUM_BYTES).position(|byte| {
        brackets += i32::from(byte == b'(') - i32::from(byte == b')');
        brackets == 0
    })?;
    let tree = build_operator_tree(&text[..=last]).ok()?;
    let mut context = HashMapContext::new();
    for name in tree.iter_variable_identifiers() {
        context.set_value(name.into(), Value::Int(value_of(name)?.parse().ok()?)).ok()?;
    }
    Some((last + 1, tree.eval_int_with_context(&context).ok()?))
}
