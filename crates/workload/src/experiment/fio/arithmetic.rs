//! A value in parentheses, such as `(4k * 3 + 512)`.

const MAX_DEPTH: usize = 32;

/// `number` reads an operand with its suffix.
pub fn evaluate(text: &str, number: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
    let mut parser = Parser { rest: text, number, depth: 0 };
    parser.sum().filter(|value| value.is_finite() && parser.rest.trim().is_empty())
}

struct Parser<'a> {
    rest: &'a str,
    number: &'a dyn Fn(&str) -> Option<f64>,
    depth: usize,
}

impl Parser<'_> {
    fn take(&mut self, signs: &str) -> Option<char> {
        let rest = self.rest.trim_start();
        let sign = rest.chars().next().filter(|&sign| signs.contains(sign))?;
        self.rest = &rest[1..];
        Some(sign)
    }

    fn sum(&mut self) -> Option<f64> {
        let mut value = self.product()?;
        while let Some(sign) = self.take("+-") {
            value += if sign == '+' { self.product()? } else { -self.product()? };
        }
        Some(value)
    }

    fn product(&mut self) -> Option<f64> {
        let mut value = self.power()?;
        while let Some(sign) = self.take("*/%") {
            match sign {
                '*' => value *= self.power()?,
                '/' => value /= self.power()?,
                _ => value %= self.power()?,
            }
        }
        Some(value)
    }

    fn power(&mut self) -> Option<f64> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        let base = self.operand()?;
        let value = if self.take("^").is_some() { base.powf(self.power()?) } else { base };
        self.depth -= 1;
        Some(value)
    }

    fn operand(&mut self) -> Option<f64> {
        match self.take("(-") {
            Some('(') => self.sum().filter(|_| self.take(")").is_some()),
            Some(_) => Some(-self.power()?),
            None => {
                let rest = self.rest.trim_start();
                self.rest =
                    rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.');
                (self.number)(&rest[..rest.len() - self.rest.len()])
            }
        }
    }
}
