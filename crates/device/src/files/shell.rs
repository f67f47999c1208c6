//! The words of a shell script's commands, with its own variables put in. Nothing is run, and the
//! environment is not read: what the text alone does not give is left as it is written.

use std::collections::HashMap;

/// Far longer than a command line. It keeps variables from doubling each other without end.
const MOST_BYTES: usize = 1 << 14;
/// Of brackets in a sum, and of variables in each other's defaults.
const MOST_DEPTH: usize = 16;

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

/// The last word of any command that `is_wanted`.
pub fn last_word(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<Word> {
    let (mut script, mut found) = (Script::default(), None);
    for line in joined(text).lines() {
        for command in commands(line) {
            for word in script.arguments(&command) {
                let wanted = word.text.split_whitespace().rfind(|it| is_wanted(it));
                found = wanted.map(|it| Word { text: it.into(), ..word }).or(found);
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

/// The words of each command on a line, without their quotes.
fn commands(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let (mut quote, mut brackets) = (None, 0_usize);
    for c in line.chars().chain(['\n']) {
        let is_bare = quote.is_none() && brackets == 0 || c == '\n';
        match c {
            '"' | '\'' | '`' if quote.is_none_or(|it| it == c) => {
                quote = quote.xor(Some(c));
                word.extend((c == '`').then_some(c));
            }
            '#' if is_bare && word.is_empty() => break,
            ' ' | '\t' | ';' | '\n' if is_bare => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                commands.extend((c == ';').then(|| std::mem::take(&mut words)));
            }
            _ => {
                brackets += usize::from(c == '(' && (brackets > 0 || word.ends_with('$')));
                brackets = brackets.saturating_sub(usize::from(c == ')'));
                word.push(c);
            }
        }
    }
    commands.push(words);
    commands
}

fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

impl Script {
    /// Makes the assignments that a command starts with, and returns the rest of its words.
    fn arguments(&mut self, command: &[String]) -> Vec<Word> {
        for (index, word) in command.iter().enumerate() {
            let (name, rest) = word.split_at(name_length(word));
            match (name, rest.strip_prefix('=').or(rest.strip_prefix("+="))) {
                ("if" | "case" | "for" | "while" | "until", None) => self.open_blocks += 1,
                ("fi" | "esac" | "done", None) => {
                    self.open_blocks = self.open_blocks.saturating_sub(1)
                }
                ("then" | "else" | "do" | "export" | "local" | "readonly" | "declare", None) => {}
                (_, None) if word.ends_with(')') && self.open_blocks > 0 => {}
                (_, None) => return command[index..].iter().map(|it| self.expand(it, 0)).collect(),
                (_, Some(value)) => {
                    let has_earlier = rest.starts_with('+') && self.variables.contains_key(name);
                    let earlier = if has_earlier { format!("${{{name}}}") } else { String::new() };
                    let mut value = self.expand(&(earlier + value), 0);
                    value.is_conditional |= self.open_blocks > 0;
                    self.variables.insert(name.into(), value);
                }
            }
        }
        Vec::new()
    }

    fn expand(&self, mut text: &str, depth: usize) -> Word {
        let mut word = Word::default();
        while let Some((before, after)) = text.split_once('$')
            && word.text.len() < MOST_BYTES
        {
            let unknown = (Word { text: "$".into(), ..Word::default() }, after);
            let (value, rest) = self.substitute(after, depth).unwrap_or(unknown);
            word.text.extend([before, &value.text]);
            word.is_conditional |= value.is_conditional;
            text = rest;
        }
        word.text += text;
        if word.text.len() > MOST_BYTES {
            word.text = format!("{}$", word.text.chars().take(MOST_BYTES / 4).collect::<String>());
        }
        word
    }

    /// The value of what follows a `$`, and the text after that.
    fn substitute<'a>(&self, text: &'a str, depth: usize) -> Option<(Word, &'a str)> {
        if depth > MOST_DEPTH {
            return None;
        }
        if text.starts_with("((") {
            let (inner, rest) = enclosed(text, '(', ')')?;
            let inner = self.expand(inner, depth + 1);
            let mut sum = Sum { script: self, rest: &inner.text };
            let number = sum.terms(0).filter(|_| sum.rest.trim().is_empty())?;
            return Some((Word { text: number.to_string(), ..inner }, rest));
        }
        let (inner, rest) = match text.starts_with('{') {
            true => enclosed(text, '{', '}')?,
            false => text.split_at(name_length(text)),
        };
        let (name, operator) = inner.split_at(name_length(inner));
        let default = operator.trim_start_matches(':').strip_prefix(['-', '=']);
        let value = self.variables.get(name).filter(|_| operator.is_empty() || default.is_some());
        Some((value.cloned().or_else(|| Some(self.expand(default?, depth + 1)))?, rest))
    }
}

/// What lies inside the bracket that `text` starts with, and what follows its partner.
fn enclosed(text: &str, opening: char, closing: char) -> Option<(&str, &str)> {
    let mut open = 0;
    let (end, _) = text.char_indices().take(256).find(|&(_, c)| {
        open += i32::from(c == opening) - i32::from(c == closing);
        open == 0
    })?;
    Some((&text[1..end], &text[end + 1..]))
}

/// The arithmetic of `$((...))`, as far as `+ - * /` and brackets.
struct Sum<'a> {
    script: &'a Script,
    rest: &'a str,
}

impl Sum<'_> {
    fn operator(&mut self, among: &[char]) -> Option<char> {
        let found = self.rest.trim_start().chars().next().filter(|it| among.contains(it))?;
        self.rest = &self.rest.trim_start()[1..];
        Some(found)
    }

    fn terms(&mut self, depth: usize) -> Option<i64> {
        let mut sum = self.factors(depth)?;
        while let Some(sign) = self.operator(&['+', '-']) {
            let term = self.factors(depth)?;
            sum = if sign == '+' { sum.checked_add(term) } else { sum.checked_sub(term) }?;
        }
        Some(sum)
    }

    fn factors(&mut self, depth: usize) -> Option<i64> {
        let mut product = self.operand(depth)?;
        while let Some(sign) = self.operator(&['*', '/']) {
            let by = self.operand(depth)?;
            product = if sign == '*' { product.checked_mul(by) } else { product.checked_div(by) }?;
        }
        Some(product)
    }

    fn operand(&mut self, depth: usize) -> Option<i64> {
        if depth < MOST_DEPTH && self.operator(&['(']).is_some() {
            return self.terms(depth + 1).filter(|_| self.operator(&[')']).is_some());
        }
        let (name, rest) = self.rest.trim_start().split_at(name_length(self.rest.trim_start()));
        self.rest = rest;
        self.script.variables.get(name).map_or(name, |it| &it.text).parse().ok()
    }
}
