# The plugin sets up Material and static-i18n. The languages are the folders of docs/.
site_name: Skill Sharing Protocol
theme:
  name: material
  icon:
    logo: material/share-variant
plugins:
  - specmill
