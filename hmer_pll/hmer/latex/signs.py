"""The symbols of LaTeX and amssymb, each with its character."""

from html.entities import html5

from hmer_pll.hmer.latex import characters
from hmer_pll.hmer.latex.commands import table

# HTML has these under the same names.
_ENTITIES = """
    Bumpeq Cap Cup Downarrow Im Longleftarrow Longleftrightarrow Re Rrightarrow Subset Supset
    Uparrow Updownarrow Vdash amalg approxeq backprime backsim backsimeq barwedge beth between
    bigcap bigcirc bigcup bigodot bigoplus bigotimes bigsqcup bigstar bigtriangledown bigtriangleup
    biguplus bigvee bigwedge blacklozenge blacksquare blacktriangle bowtie boxminus boxplus boxtimes
    bullet bumpeq centerdot circeq circlearrowleft circlearrowright circledast clubsuit complement
    coprod curlyvee curlywedge curvearrowleft curvearrowright dagger dashv ddagger diamond
    diamondsuit digamma doteq dotplus eqsim eth flat frown geqq ggg gimel gneq gneqq gtrapprox
    gtrdot gtreqless gtrless gtrsim heartsuit hookleftarrow hookrightarrow hslash imath intercal
    jmath leftharpoondown leftharpoonup leftleftarrows leftrightarrows leftrightharpoons leqq
    lessapprox lessdot lesseqgtr lessgtr lesssim llcorner lneq lneqq longleftarrow
    longleftrightarrow longmapsto lozenge lrcorner ltimes measuredangle mho models multimap
    nLeftarrow nLeftrightarrow nRightarrow natural ncong nearrow nexists ngeq ngeqslant ngtr
    nleftarrow nleq nleqslant nless nmid nparallel nprec nrightarrow nsim nsubseteq nsucc nsupseteq
    nvDash nvdash nwarrow ominus perp pitchfork prec preccurlyeq preceq precsim prime rightarrowtail
    rightharpoondown rightharpoonup rightleftarrows rightrightarrows rightsquigarrow rtimes searrow
    sharp shortmid shortparallel smallsetminus smile spadesuit sqcap sqcup sqsubset sqsubseteq
    sqsupset sqsupseteq subseteqq subsetneqq succ succcurlyeq succeq succsim supseteqq supsetneq
    supsetneqq swarrow thickapprox thicksim top triangledown triangleleft trianglelefteq triangleq
    triangleright trianglerighteq twoheadrightarrow ulcorner updownarrow uplus urcorner vDash
    varkappa varnothing varpropto varsubsetneq vartriangleleft vartriangleright vdash veebar wp wr
"""
_OTHERS = """
    cdot ⋅  bot ⊥  sim ∼  times ×  star ⋆  asymp ≍  oslash ⊘  backslash ∖  implies ⟹  impliedby ⟸
    iff ⟺  dag †  ddag ‡  surd √  Box □  vartriangle △  lhd ⊲  rhd ⊳  lll ⋘  checkmark ✓  owns ∋
    leadsto ⇝  slash /  ldotp .  S §  P ¶  AA Å  pounds £  varDelta Δ  varGamma Γ  varPhi Φ
    varOmega Ω  Delta Δ  not /  { {  } }  % %  # #  $ $  & &  _ _
"""  # noqa: RUF001

SIGNS = {f"\\{name}": html5[f"{name};"] for name in _ENTITIES.split()}
SIGNS |= {f"\\{name}": sign for sign, name in reversed(characters.COMMANDS.items())}
SIGNS |= table(_OTHERS)
