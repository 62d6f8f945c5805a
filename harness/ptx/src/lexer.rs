//! Tokens, and a cursor over them that knows where it is.

use logos::{Lexer, Logos};

/// How deeply scopes, operands, expressions and initializers may nest, all together.
const MAX_NESTING: u32 = 128;

/// Why a text is not PTX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// What is wrong there.
    pub message: String,
}

/// The error is boxed to keep results small.
pub(crate) type Result<T> = std::result::Result<T, Box<ParseError>>;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
// NVRTC's output ends in a NUL, and editors may put a byte order mark first.
#[logos(skip r"[ \t\r\n\f\x00\u{feff}]+")]
#[logos(skip(r"(//|@@DWARF|#line)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*[^*]*\*+([^/*][^*]*\*+)*/")]
pub(crate) enum Token {
    /// A name with any modifiers: `%r1`, `%tid.x`, `ld.shared::cta.f32`.
    #[regex(r"([a-zA-Z_$]|%[a-zA-Z0-9_$])[a-zA-Z0-9_$]*(\.[a-zA-Z0-9_]+(::[a-zA-Z0-9_]+)*)*")]
    Word,
    #[regex(r"\.[a-zA-Z_][a-zA-Z0-9_]*(::[a-zA-Z0-9_]+)*")]
    Directive,
    #[regex(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+)U?")]
    Integer,
    #[regex(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}")]
    FloatBits,
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+")]
    Decimal,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"[-+*/%&|^~!<>=?:;,@(){}\[\]]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Punctuation,
    /// Also a comment that is never closed.
    #[token("/*")]
    Invalid,
    End,
}

pub(crate) struct Cursor<'a> {
    lexer: Lexer<'a, Token>,
    pub token: Token,
    pub text: &'a str,
    /// An offset, and the line that it is on.
    counted: (usize, u32),
    nesting: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str) -> Self {
        let lexer = Token::lexer(source);
        let mut cursor = Self { lexer, token: Token::End, text: "", counted: (0, 1), nesting: 0 };
        cursor.advance();
        cursor
    }

    /// Moves to the next token, and returns the text of the one it leaves.
    pub fn advance(&mut self) -> &'a str {
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        std::mem::replace(&mut self.text, self.lexer.slice())
    }

    /// Where the current token starts.
    pub fn offset(&self) -> usize {
        self.lexer.span().start
    }

    /// Whether the token after this one is a name, rather than a constant.
    pub fn name_follows(&self) -> bool {
        let mut ahead = self.lexer.clone();
        ahead.next() == Some(Ok(Token::Word)) && ahead.slice() != "WARP_SZ"
    }

    /// The line of the current token.
    pub fn line(&mut self) -> u32 {
        let (from, line) = self.counted;
        let passed = &self.lexer.source().as_bytes()[from..self.offset()];
        let line = line + passed.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.counted = (self.offset(), line);
        line
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.text == text;
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// The text of the current token, which must be of this kind.
    pub fn take(&mut self, token: Token, what: &str) -> Result<&'a str> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        self.take(Token::Word, "a name")
    }

    /// An integer literal that fits a `T`.
    pub fn integer<T: TryFrom<u64>>(&mut self) -> Result<T> {
        if self.token != Token::Integer {
            return Err(self.expected("an integer"));
        }
        let (digits, radix) = match self.text.trim_end_matches('U') {
            hex if hex.starts_with("0x") || hex.starts_with("0X") => (&hex[2..], 16),
            binary if binary.starts_with("0b") || binary.starts_with("0B") => (&binary[2..], 2),
            octal if octal.starts_with('0') => (octal, 8),
            decimal => (decimal, 10),
        };
        let value = u64::from_str_radix(digits, radix).ok().and_then(|n| T::try_from(n).ok());
        let value = value.ok_or_else(|| self.error(format!("`{}` is out of range", self.text)))?;
        self.advance();
        Ok(value)
    }

    /// Moves past the next `close` that is not paired with an `open` on the way.
    pub fn skip_past(&mut self, open: &str, close: &str) -> Result<()> {
        let mut depth = 1u32;
        while depth > 0 {
            match self.text {
                _ if matches!(self.token, Token::End | Token::Invalid) => {
                    return Err(self.expected(&format!("`{close}`")));
                }
                text if text == close => depth -= 1,
                text if text == open => depth += 1,
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }

    pub fn skip_statement(&mut self) -> Result<()> {
        self.skip_past(";", ";")
    }

    /// Moves past a `{ ... }` that holds no other, without making tokens of it.
    pub fn skip_flat_block(&mut self) -> Result<()> {
        if self.text != "{" {
            return Err(self.expected("`{`"));
        }
        let mut skipped = 0;
        for line in self.lexer.remainder().split_inclusive('\n') {
            if let Some(at) = line.find('}').filter(|&at| !line[..at].contains("//")) {
                self.lexer.bump(skipped + at + 1);
                self.advance();
                return Ok(());
            }
            skipped += line.len();
        }
        Err(self.error("this `{` is never closed"))
    }

    /// Guards the host's stack. Pair it with [`Self::leave`].
    pub fn enter(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.error(format!("this is nested more than {MAX_NESTING} deep")));
        }
        Ok(())
    }

    pub fn leave(&mut self) {
        self.nesting -= 1;
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<ParseError> {
        let found: String = self.text.chars().take(40).flat_map(char::escape_debug).collect();
        self.error(match self.token {
            Token::End => format!("expected {what}, but the file ends"),
            _ => format!("expected {what}, found `{found}`"),
        })
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Box<ParseError> {
        self.error_at(self.offset(), message)
    }

    #[cold]
    pub fn error_at(&self, offset: usize, message: impl Into<String>) -> Box<ParseError> {
        let before = self.lexer.source()[..offset].trim_start_matches('\u{feff}');
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        Box::new(ParseError {
            line: before.matches('\n').count() as u32 + 1,
            column: before[line_start..].chars().count() as u32 + 1,
            message: message.into(),
        })
    }
}
