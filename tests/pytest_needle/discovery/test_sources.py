"""Which modules a scan imports. The frameworks need not be installed: only the source is read."""

import pytest

from pytest_needle.discovery.adapters import BUILT_IN
from pytest_needle.discovery.project import Project
from pytest_needle.discovery.targets import read_target

PACKAGE = {
    "shop/__init__.py": "from .paging import page_count\nfrom . import db",
    "shop/paging.py": "from needle import tool\n@tool\ndef page_count(rows: int): ...",
    "shop/db.py": "from needle import ToolError\ndef wipe(): raise ToolError()\ndef connect(): return 1",
    "shop/cart.py": "import needle\nclass Cart:\n @needle.tool\n def add(self): ...\n def wipe(self): ...",
    "shop/marks.py": """
        import functools
        from needle import tool as mark
        def audited(function):
            return mark(function)
        def noted(function):
            mark(function)
            return function
        def by_hand(function):
            function._needle_tool = {}
            return function
        lenient = functools.partial(mark, raises=(KeyError,))
        def timed(function):
            return function
        def by_default(function, how=mark):
            return how(function)
        def by_keyword(*, how=mark):
            return lambda function: how(function)
        short = lambda function, how=mark: how(function)
        def compose(*decorators): ...
        both = compose(timed, mark)
        class Registry:
            def __init__(self, how=mark): self.how = how
            def add(self, function): return self.how(function)
        registry = Registry()
        class Automatic:
            def __init_subclass__(cls):
                setattr(cls, "f", mark(cls.f))
        def logged(function):
            def wrapper(call): log(f'{call.tool}')
            return wrapper
    """,
    "shop/server.py": """
        from mcp.server.fastmcp import FastMCP
        app = FastMCP()
        def build():
            server = FastMCP()
            return server
        def main():
            build().run()
        def ask(question):
            return app.call_tool(question)
        def register(server):
            @server.tool()
            def inner(): ...
        def load(plugins, server):
            for each in plugins:
                each.setup(server)
        def chat(question, agent):
            agent.run_sync(question)
        def show(server):
            print(server.name)
    """,
    "shop/cycle.py": "from shop.subject import loop",
}
DEFINITION = "\ndef f(): ..."

IMPORTED = [
    "from needle import tool\n@tool" + DEFINITION,
    "from needle.agent.tools import tool as t\n@t(name='x')" + DEFINITION,
    "from needle import *\n@tool" + DEFINITION,
    "import needle.agent\nclass A:\n  class B:\n    @staticmethod\n    @needle.agent.tool\n    def f(): ...",
    "try:\n  from needle import tool as t\nexcept ImportError:\n  t = None\nif t:\n  @t\n  def f(): ...",
    "from needle import tool\nf = tool(len)",
    "from needle import tool\nfor each in [len]:\n  tool(each)",
    "from needle import tool\nglobals().update({f.__name__: tool(f) for f in [len]})",
    "from needle import tool\nTOOLS = []\nTOOLS.append(tool(len))",
    "from needle import tool\nTOOLS = {}\nTOOLS['a'] = tool(len)",
    "from needle import tool\nTOOLS = list(map(tool, [len]))",
    "from needle import Toolbox\nbox = Toolbox([len])",
    "from needle import Toolbox\nbox = Toolbox.from_module(m)",
    "from needle import tool\n@tool" + DEFINITION + "\nassert f() is None",
    "def f(): ...\nf._needle_tool = {}",
    "def f(): ...\nsetattr(f, '_needle_tool', {})",
    "from .marks import audited\n@audited" + DEFINITION,
    "from .marks import *\n@noted" + DEFINITION,
    "from . import marks\n@marks.by_hand" + DEFINITION,
    "import shop.marks\n@shop.marks.lenient" + DEFINITION,
    *(
        f"from .marks import *\n@{name}" + DEFINITION
        for name in ("by_default", "by_keyword()", "short", "both", "registry.add")
    ),
    "from .marks import by_default\nf = by_default(len)",
    "from .marks import Automatic\nclass Kit(Automatic): ...",
    "from shop.server import app, load\nload([], server=app)",
    "from company_kit import tool\n@tool" + DEFINITION,
    "from shop.cart import Cart\ncart = Cart()",
    "from shop.cart import Cart\nclass Big(Cart): ...",
    "from shop import page_count\nTOOLS = [page_count]",
    "from shop.server import app\n@app.tool()" + DEFINITION,
    "from shop.server import app\napp.add_tool(len)",
    "from shop.server import app\napp.tool()(len)",
    "from shop.server import app\napp.mount(other)",
    "from shop.server import app, register\nregister(app)",
    "from shop.server import build\nserver = build()",
    "from mcp.server import Server\ns = Server('x')\n@s.call_tool()\nasync def f(): ...",
    "from shop.server import app\n@app.call_tool()\nasync def f(): ...",
    "from langchain_core.tools import BaseTool\nclass T(BaseTool): ...",
    "from langchain_core.tools import StructuredTool\nt = StructuredTool.from_function(len)",
    "from agents import function_tool\n@function_tool" + DEFINITION,
    "from pydantic_ai import Agent\nagent = Agent[int, str](tools=[len])",
    "from smolagents import Tool\nclass T(Tool): ...",
    "from needle import Toolbox\nbox = Toolbox([len])\nSENT = box.definitions('openai')",
    "import needle\ntool = getattr(needle, 'tool')\n@tool" + DEFINITION,
    "def broken(:",
    "import needle, shop\nbox = needle.Toolbox([shop.page_count])",
    "import needle, shop\nbox = needle.Toolbox([shop.page_count, len])\nshop.db.connect()",
    "import needle, shop\nbox = needle.Toolbox([shop.page_count], inject={})\nshop.db.connect()",
    "import types\nfrom .marks import audited\nkit = types.SimpleNamespace(size=audited(len))",
    "from .marks import audited\nclass Kit: ...\nkit = Kit(tools=[audited(len)])",
    *(
        f"import logging, needle, sys\n{setup}\nbox = needle.Toolbox([len])\nSENT = box.definitions()"
        for setup in (
            "from dotenv import load_dotenv\nload_dotenv()",
            "logging.basicConfig()",
            "log = logging.getLogger()\nlog.info('ready')",
            "sys.path.append('lib')",
        )
    ),
]
SCRIPTS = [
    "",
    "import os\nos.remove('data')",
    "import shop\nshop.db.wipe()",
    "import needle\nopen('ran', 'w')",
    "from needle import tool, ToolError\nerror = ToolError('x')",
    "from shop import page_count\nprint(page_count(1))",
    "from shop import page_count\nresult = page_count(1)",
    "from shop import page_count\nprint(page_count._needle_tool)",
    "from shop import page_count\nschema = page_count._needle_tool",
    "from shop import page_count\nimport json\njson.dump([page_count._needle_tool], open('out', 'w'))",
    "from shop import *\nconnection = db.connect()",
    "from shop import page_count\nfor f in [page_count]:\n  f(1)",
    "from shop.cart import Cart\ncart = Cart()\ncart.add()",
    "from shop.cart import Cart\ncart = Cart()\ncart.wipe()",
    "from shop.cart import Cart\nCart().wipe()",
    "from shop.marks import timed\n@timed" + DEFINITION + "\nf()",
    "from needle import Toolbox\nbox = Toolbox([len])\nprint(box.call('len'))",
    "from needle import Toolbox\ndef main():\n  box = Toolbox([len])\n  print(box.definitions())\nmain()",
    "from needle import tool\nif __name__ == '__main__':\n  @tool\n  def f(): ...",
    "from needle import tool\ndef make():\n  @tool\n  def f(): ...\n  return f\nprint('made')",
    "from shop.server import app\napp.run()",
    "from shop.server import app\nimport uvicorn\nuvicorn.run(app.http_app())",
    "from shop.server import app\nimport asyncio\nprint(asyncio.run(app.list_tools()))",
    "from shop.server import build\nserver = build()\nserver.run()",
    "from shop.server import main\nmain()",
    "from shop.server import app, chat\nchat('why', app)",
    "from shop.server import build, chat\nagent = build()\nchat('why', agent=agent)",
    "from shop import server\nserver.show(server.app)",
    "from .marks import logged\n@logged" + DEFINITION,
    "from shop.server import ask\nanswer = ask('why')",
    "from langchain_core.messages import ToolMessage\nmessage = ToolMessage('x')",
    "from mcp.client.stdio import StdioServerParameters\nparameters = StdioServerParameters()",
    "import functools, itertools, setuptools\n@functools.cache" + DEFINITION + "\nsetuptools.setup()",
    "import click\n@click.command()" + DEFINITION + "\nf()",
    "# @tool\n'''from needle import tool'''\ntool = 'hammer'\nprint(tool)",
    "from needle import Toolbox\nsent = Toolbox([len]).definitions()\nopen('out', 'w').write(str(sent))",
    "from needle import Toolbox\nbox = Toolbox([len])\nopen('out', 'w').write(str(box.definitions()))",
    "from shop import page_count\nTOOLS = [page_count]\nopen('out', 'w').write(str(TOOLS))",
    "from shop.server import app\nclass Exporter: ...\ndone = Exporter(app)",
    "import needle, shop\nbox = needle.Toolbox([shop.page_count])\nshop.db.wipe()",
    "import agents, shop\nagent = agents.Agent('a', tools=[shop.page_count])\nopen('out', 'w')",
    "import client\ntools = client.list_tools()",
    "from shop.cycle import loop\n@loop" + DEFINITION,
    "import os\ntotal = " + " + ".join(["os.sep"] * 900),
]


def is_imported(project, source):
    project.write({**PACKAGE, "shop/subject.py": source})
    target = read_target("shop", rootdir=project.root, cwd=project.root)
    return Project(target, BUILT_IN).should_import(target.module.child("subject"))


@pytest.mark.parametrize("source", IMPORTED)
def test_a_module_that_may_hold_a_tool_is_imported(project, source):
    assert is_imported(project, source)


@pytest.mark.parametrize("source", SCRIPTS, ids=lambda source: source[:120])
def test_a_script_is_not_imported(project, source):
    assert not is_imported(project, source)


def test_a_script_does_not_run_in_a_scan(project):
    script = "from shop import page_count\nopen('ran', 'w').write(str(page_count(1)))"
    project.write({"shop/__init__.py": PACKAGE["shop/paging.py"], "shop/scripts/report.py": script})
    assert list(project.tools("shop")) == ["page_count"]
    assert not (project.root / "ran").exists()
