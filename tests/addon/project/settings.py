from scrapy.downloadermiddlewares import cookies
from tldextract import TLDExtract

SPIDER_MODULES = ["project.spiders"]
ADDONS = {"streamspider.Addon": 0}
ITEM_PIPELINES = {"project.parts.AppendPipeline": 900}
LOG_LEVEL = "INFO"
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False

# Scrapy would download the public suffix list.
cookies._split_domain = TLDExtract(cache_dir=None, suffix_list_urls=())
