"""Words that say how a query asks, not what it asks about."""

_ENGLISH = """
a about above after again all also am an and any anything are aren't as at be because been before being below
between both but by can can't could couldn't did didn't do does doesn't doing don't during each either else
ever few for from get give got had has have haven't having he he's her here hers herself him himself his how i
i'd i'll i'm i've if in into is isn't it it's its itself just kind know let let's like many me might more most
much must my myself no nor not of off on once one only or other our ours out over own please recall remember
remind said same say shall she she's should so some something such tell than that that's the their theirs them
themselves then there there's these they they're this those through to told too under until up us very was
wasn't we we're we've were what what's when when's where where's whether which while who who's whom whose why
will with won't would you you'd you'll you're you've your yours yourself
"""

_CHINESE = """
的 地 得 了 着 过 吗 呢 吧 啊 呀 嘛 哦 啦 么 是 在 有 和 与 及 或 也 都 就 还 又 才 很 更 最 太 不
没 把 被 给 对 从 向 跟 让 为 到 我 你 您 他 她 它 咱 们 我们 你们 他们 她们 咱们 自己 这 那 哪
谁 啥 几 个 些 一 要 会 能 想 该 说 来 去 请 帮 叫 用 做 上 里 这个 那个 这些 那些 这样 那样 这么
那么 这里 那里 一个 一下 一些 什么 怎么 怎样 怎么样 如何 为什么 哪个 哪些 哪里 哪儿 哪家 多少 是否 是不是
有没有 没有 可以 应该 需要 知道 记得 告诉 请问 来着 时候 还是 或者 但是 不过 因为 所以 如果 而且 然后
就是 我要 我想 我会 我该 帮我 到底 究竟 其实 真是 真的 已经 之前 以前 关于
"""

# Words that a repetition may gain or lose without saying anything new.
_FILLER = """
a also an and anyway btw but hello hey hi hmm just oh ok okay please quite really so sorry the too um
very way well yeah 啊 吧 的 哈 嘿 很 啦 了 吗 嘛 呢 哦 嗯 请 请问 呀 也 真的 抱歉
"""

STOP_WORDS = frozenset((_ENGLISH + _CHINESE).split())
FILLER = frozenset(_FILLER.split())
