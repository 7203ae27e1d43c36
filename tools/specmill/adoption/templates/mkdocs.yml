site_name: << name | quoted >>
theme: material
plugins: [specmill]
