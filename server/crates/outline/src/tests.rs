//! A sample of each language with its outline, and texts that no language has.

use std::path::Path;

use crate::Outline;

/// A file's name, its text, and each symbol as its qualified name with its first and last line.
const SAMPLES: &[(&str, &str, &str)] = &[
    (
        "a.rs",
        r##"/* fn no() { /* nested */ } */
#[derive(Debug)]
pub(crate) struct Parser<'a> { text: &'a str }
impl<'a, T: Fn() -> u8> Iterator for Parser<'a>
where
    T: Clone,
{
    const BRACE: char = '{';
    async fn next(&self) {
        let text = r#"fn no() {" "#;
        fn inner() {}
    }
}"##,
        "Parser 3-3, Parser 4-13, Parser.BRACE 8-8, Parser.next 9-12, Parser.next.inner 11-11",
    ),
    (
        "a.py",
        "LIMIT = 3\n@cached\nclass Parser:\n    '''\ndef no():\n'''\n    async def next(\n        self,\n    ):\n# aside\n        pass\n\nrun()\n",
        "LIMIT 1-1, Parser 3-11, Parser.next 7-11",
    ),
    (
        "a.tsx",
        r#"const fs = require("fs")
export default class Parser<A, B> extends Base implements C, D {
  private open = /[{'"]/
  @bound() static async next<T>(): Promise<{ a: T }> {
    if (a) { return `${b.replace(/[`{]/, "}")}` }
  }
  onKey = (key: string) => {}
}
export const View = ({ a }: Props) =>
  <p>Don't see http://a.example {a}</p>
interface Shape { area(): number; size: number }
type Id = string
Parser.prototype.rest = function () {}
describe("the parser", () => {
  it.each([1])("parses", async () => {})
})"#,
        "Parser 2-8, Parser.next 4-6, Parser.onKey 7-7, View 9-10, Shape 11-11, Shape.area 11-11, Id 12-12, \
         Parser.rest 13-13, the parser 14-16, the parser > parses 15-15",
    ),
    (
        "a.go",
        "package a\nimport (\n\tx \"b\"\n)\ntype (\n\tSource interface {\n\t\tRead() int\n\t}\n)\nfunc (p *Parser[T]) Next() string {\n\treturn `}\\`\n}\nfunc main() {}\n",
        "Source 6-8, Source.Read 7-7, Parser.Next 10-12, main 13-13",
    ),
    (
        "A.java",
        "@Deprecated(since = \"1\")\npublic class A<T> {\n  int size = count();\n  A() {}\n  <U> List<U> next(int a)\n      throws E {\n    if (a) { run(new B() {\n      public void call() {}\n    }); }\n  }\n  record P(int x) {}\n}\n",
        "A 2-12, A.A 4-4, A.next 5-10, A.next.call 8-8, A.P 11-11",
    ),
    (
        "a.cs",
        "namespace N {\n#region Don't\n  [Serializable]\n  class A<T> where T : class {\n    string Path => @\"a\\\";\n    int Size { get; set; } = 1;\n    (int, int) Next<U>() where U : struct { }\n  }\n}\n",
        "A 4-8, A.Path 5-5, A.Size 6-6, A.Next 7-7",
    ),
    (
        "a.c",
        "#define MAX(a, b) \\\n  {\ntypedef struct {\n  int (*call)(void);\n} Node;\nDECLARE(Node)\nstatic LIST(Node) *\nnext(void)\n{\n#ifdef A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}\nint rest(void);\n",
        "MAX 1-2, Node 3-5, next 8-16, rest 17-17",
    ),
    (
        "a.cpp",
        "namespace n {\ntemplate <class T>\nclass EXPORT A final : public B<T> {\n public:\n  bool operator==(A a) const;\n};\nA<T>::~A() { f(R\"x(})x\", 1'000); }\nTEST(Suite, Name) {}\n}\n",
        "A 3-6, A.operator== 5-5, A.~A 7-7, TEST(Suite, Name) 8-8",
    ),
    (
        "a.kt",
        "enum class Kind { A }\nclass A(val b: Int) {\n  companion object {\n    fun of() = A(1)\n  }\n  @Test fun `it works`() {\n    f(\"${g(\"}\")}\")\n  }\n}\nfun <T> List<T>.second() =\n  this[1]\n",
        "Kind 1-1, A 2-9, A.of 4-4, A.it works 6-8, List.second 10-11",
    ),
    (
        "a.swift",
        "import struct A.B\nextension Parser: P {\n  var size: Int { 1 }\n  init() {}\n  @Test class func next() {\n    #expect(a) {\n    }\n  }\n}\n",
        "Parser 2-9, Parser.size 3-3, Parser.init 4-4, Parser.next 5-8",
    ),
    (
        "a.php",
        "Don't <?php\nuse function a;\nfinal class A\n{\n    #[Pure]\n    public function next()\n    {\n        return <<<TEXT\n}\nTEXT;\n    }\n}\n",
        "A 3-12, A.next 6-11",
    ),
    (
        "a.rb",
        "module M\n  class A < B\n    def self.next?(a)\n      <<~TEXT\ndef no\n      TEXT\n    rescue E\n    end\n  end\nend\n",
        "M 1-10, M.A 2-9, M.A.next? 3-8",
    ),
    (
        "a.lua",
        "--[[\nfunction no()\n]]\nfunction M.a:next()\n  local inner = function() end\nend\nlocal function rest() end\nreturn M\n",
        "M.a.next 4-6, M.a.next.inner 5-5, rest 7-7",
    ),
    (
        "run",
        "#!/usr/bin/env bash\nall=()\nneed-it()\n{\n  cat <<'END'\nno() {\nEND\n  echo \"$(echo \"$#\")\" # don't\n}\nfunction rest { :; }\n",
        "need-it 3-9, rest 10-10",
    ),
    (
        "a.md",
        "---\na: b\n---\nTitle\n=====\n````\n```\n# no\n````\n## C# ##\ntext\n\n# Next\n",
        "Title 4-11, Title > C# 10-11, Next 13-13",
    ),
    ("a.toml", "a = [\n[1],\n]\n[b.c]\nd = '''\n[no]\n'''\n\n[[e]]\n", "a 1-3, b.c 4-7, e 9-9"),
    ("a.yml", "# c\non:\n- push\njobs:\n  a: b\n\n\"c\": d\n", "on 2-3, jobs 4-5, c 7-7"),
    ("a.json", "{\n  // aside\n  \"a\": {\n    \"no\": \"}\"\n  },\n  \"b\": 1\n}\n", "a 3-5, b 6-6"),
    ("a.txt", "fn no() {}\n", ""),
];

fn described(name: &str, text: &str) -> String {
    let outline = Outline::of(Path::new(name), text);
    let symbols = outline.symbols().iter();
    let symbols =
        symbols.map(|own| format!("{} {}-{}", own.qualified_name, own.lines.start + 1, own.lines.end));
    symbols.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_language_gives_its_outline_however_the_file_is_saved() {
    for (name, text, expected) in SAMPLES {
        assert_eq!(described(name, text), *expected, "{name}");
        let saved_otherwise = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        assert_eq!(described(name, &saved_otherwise), *expected, "{name} with a BOM and CRLF");
    }
}

#[test]
fn a_line_is_in_the_innermost_symbol() {
    let outline = Outline::of(Path::new("a.py"), "class A:\n  def b():\n    pass\n  c = 1\nd = 2\n");
    let found = [0, 1, 2, 3, 4].map(|line| outline.enclosing(line).map(|own| (own.name.as_str(), own.depth)));
    assert_eq!(found, [Some(("A", 0)), Some(("b", 1)), Some(("b", 1)), Some(("A", 0)), None]);
}

#[test]
fn any_text_gives_symbols_in_order_and_within_its_lines() {
    let mut random = fastrand::Rng::with_seed(1);
    let all: Vec<char> =
        SAMPLES.iter().flat_map(|(_, text, _)| text.chars().chain("é😀\r".chars())).collect();
    for _ in 0..1500 {
        let mut text = String::new();
        for _ in 0..random.usize(1..30) {
            text.extend(all.iter().skip(random.usize(..all.len())).take(random.usize(1..20)));
        }
        for (name, ..) in SAMPLES {
            let outline = Outline::of(Path::new(name.replace("run", "a.sh").as_str()), &text);
            let symbols = outline.symbols();
            let line_count = text.split('\n').count();
            assert!(symbols.is_sorted_by_key(|symbol| symbol.lines.start), "{name}: {text:?}");
            assert!(
                symbols.iter().all(|own| !own.lines.is_empty() && own.lines.end <= line_count),
                "{name}: {text:?}"
            );
        }
    }
}

/// A scan that is not linear would take minutes over these, and one with unbounded recursion would overflow its stack.
#[test]
fn deep_and_repetitive_texts_give_short_names() {
    for piece in
        ["fn a() {", "class a{", "a<", "(", "\\'", "`${", "${\\'}", "\"#{", "=/[", "a=", "<<A\n", "#", "@a "]
    {
        let text = format!("`{}", piece.repeat(20_000));
        for (name, ..) in SAMPLES {
            for text in [&text, &text[1..]] {
                let outline = Outline::of(Path::new(name.replace("run", "a.sh").as_str()), text);
                assert!(
                    outline.symbols().iter().all(|own| own.qualified_name.len() < 4000),
                    "{name}: {piece}"
                );
            }
        }
    }
}
