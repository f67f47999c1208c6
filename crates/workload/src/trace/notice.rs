//! Notes and warnings that are given once, with a count, however many lines they concern.

use flashlane_base::Diagnostic;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Notice {
    pub is_warning: bool,
    code: &'static str,
    text: &'static str,
}

impl Notice {
    pub const NO_DATA: Self = Self::note("command-skipped", "a command without data was skipped");

    pub const fn note(code: &'static str, text: &'static str) -> Self {
        Self { is_warning: false, code, text }
    }

    pub const fn warning(code: &'static str, text: &'static str) -> Self {
        Self { is_warning: true, code, text }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct NoticeCount {
    pub notice: Notice,
    pub first_line: u64,
    pub count: u64,
}

impl NoticeCount {
    pub fn add_to(self, notice_counts: &mut Vec<NoticeCount>) {
        match notice_counts.iter_mut().find(|counted| counted.notice.code == self.notice.code) {
            Some(counted) => counted.count += self.count,
            None => notice_counts.push(self),
        }
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let Notice { code, text, .. } = self.notice;
        match self.count {
            1 => Diagnostic::new(code, text),
            count => Diagnostic::new(code, format!("{text} ({count} in all)")),
        }
    }
}
